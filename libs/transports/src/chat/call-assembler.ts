import {
  type DeclaredTools,
  type Fields,
  fieldsOf,
  isFields,
  newCallId,
  textOf,
  type ToolCall,
  writeJson,
} from '#core';
import { isBlank } from '#scanning';
import { unread } from '../choices-reader.js';
import { ArgumentPieces, supersedes } from './argument-pieces.js';

const READ_OF_CALL = new Set(['index', 'id', 'type', 'function']);

interface Delta {
  index: number | undefined;
  id: string;
  name: string;
  piece: string;
}

interface Draft extends Omit<Delta, 'piece'> {
  pieces: ArgumentPieces;
  malformed: boolean;
  /** An earlier call with the same name, and the same id or else the same index, which this may be sent again. */
  twin?: Draft;
  extra?: Fields;
}

/** Joins call deltas into whole calls. It trusts no index, id or name alone, since servers get each of them wrong. */
export class CallAssembler {
  private readonly drafts: Draft[] = [];
  private readonly byIndex = new Map<number | undefined, Draft>();
  private readonly byId = new Map<string, Draft>();

  constructor(private readonly tools: DeclaredTools) {}

  /** Takes a delta, or a call of a whole reply. Returns how much text it held. */
  add(wire: Fields, isWhole: boolean): number {
    const { name, arguments: given } = fieldsOf(wire['function']);
    const isObject = isFields(given) || Array.isArray(given);
    const delta: Delta = {
      index: typeof wire['index'] === 'number' ? wire['index'] : undefined,
      id: textOf(wire['id']),
      name: textOf(name),
      piece: isObject ? writeJson(given) : textOf(given),
    };
    const extra = unread(wire, READ_OF_CALL);
    if (!isWhole && !delta.id && !delta.name && !delta.piece && !extra) return 0;

    const continued = isWhole ? undefined : this.continuedBy(delta);
    const draft = continued ?? this.begin(delta, isWhole);
    if (continued) this.adopt(continued, delta);
    draft.malformed ||= isObject;
    if (extra) draft.extra = { ...draft.extra, ...extra };
    draft.pieces.add(delta.piece);
    return delta.id.length + delta.name.length + delta.piece.length;
  }

  calls(): ToolCall[] {
    const callOf = new Map<Draft | undefined, ToolCall>();
    for (const draft of this.drafts) {
      const { json, mended } = draft.pieces.join();
      const { id, name, extra, malformed } = draft;
      const earlier = callOf.get(draft.twin);
      const merged = earlier && asOneCall(earlier, json);
      if (merged) callOf.set(draft, Object.assign(earlier, { arguments: merged, malformed: true }));
      else callOf.set(draft, { id, name, arguments: json, malformed: malformed || mended, extra });
    }
    return withDistinctIds([...new Set(callOf.values())]);
  }

  /** The call that this delta goes on with; none if it begins one. */
  private continuedBy({ index, id, name, piece }: Delta): Draft | undefined {
    const named = this.byId.get(id);
    const placed = index === undefined ? undefined : this.byIndex.get(index);
    if (!name) {
      const draft = (named?.index === index ? named : (placed ?? named)) ?? this.drafts.at(-1);
      const last = this.drafts.at(-1);
      // The next call was announced under its own index, and its arguments come under the one before.
      if (!id && last?.pieces.isEmpty && draft?.pieces.isFollowedBy(piece)) {
        this.byIndex.set(index, last);
        return last;
      }
      const elsewhere = id ? id !== draft?.id && draft?.id !== '' : index !== draft?.index;
      return elsewhere && draft?.pieces.isFollowedBy(piece) ? undefined : draft;
    }

    // Some servers count the index up with every delta.
    const unfinished = named?.pieces.isOpen && /^[^{]/.test(piece) ? named : undefined;
    const draft = index === undefined ? (named ?? this.drafts.at(-1)) : (placed ?? unfinished);
    if (!draft?.name) return draft;
    const isNewId = id !== '' && draft.id !== '' && id !== draft.id;
    if (name !== draft.name) return !isNewId && this.isNamePiece(draft, name) ? draft : undefined;
    if (isNewId) return draft.pieces.isOpen && !piece.startsWith('{') ? draft : undefined;
    return draft.pieces.isFollowedBy(piece || '{') ? undefined : draft;
  }

  private isNamePiece({ name, pieces }: Draft, more: string): boolean {
    return pieces.isEmpty && (!this.tools.has(name) || this.tools.has(name + more));
  }

  private begin({ index, id, name }: Delta, isWhole: boolean): Draft {
    const malformed = !isWhole && index !== this.drafts.length;
    const before = isWhole ? undefined : (this.byIndex.get(index) ?? this.byId.get(id));
    const twin = before?.name === name && (!id || id === before.id) ? before : undefined;
    const draft: Draft = { index, id, name, pieces: new ArgumentPieces(), malformed, twin };
    this.drafts.push(draft);
    this.byIndex.set(index, draft);
    if (id) this.byId.set(id, draft);
    return draft;
  }

  private adopt(draft: Draft, { index, id, name }: Delta): void {
    draft.malformed ||=
      index !== draft.index || Boolean(name && draft.name) || Boolean(id && draft.id && id !== draft.id);
    if (id && !draft.id) {
      draft.id = id;
      this.byId.set(id, draft);
    }
    // A name comes in pieces, or again, or again with more of it.
    if (name) draft.name = name.startsWith(draft.name) ? name : draft.name + name;
  }
}

/** The arguments of a call and its twin, if the two are one. With no id to join them, `{}` may be a call of its own. */
function asOneCall({ id, arguments: earlier }: ToolCall, later: string): string | undefined {
  if (isBlank(later)) return earlier;
  if (!id) return supersedes(later, earlier) && supersedes(earlier, later) ? later : undefined;
  if (supersedes(later, earlier)) return later;
  return supersedes(earlier, later) ? earlier : undefined;
}

function withDistinctIds(calls: ToolCall[]): ToolCall[] {
  const taken = new Set(['']);
  return calls.map((call) => {
    if (taken.has(call.id)) return { ...call, id: newCallId(), malformed: true };
    taken.add(call.id);
    return call;
  });
}
