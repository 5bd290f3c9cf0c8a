import type { DeclaredTools, ToolCall } from '#core';
import { type CallForm, isMarker, startsOf } from '#families';
import { Markers, type Reading, type Tape } from '#scanning';
import { readBracedArguments, readKeywordArguments, readTaggedArguments } from './read-arguments.js';
import { callInText, readEnvelopes, startsEnvelope } from './envelope.js';
import { declaredName, MAX_NAME_CHARS, readName, startsDeclaredName } from './names.js';

const SPACE_OR_SPARE_BRACE = /[\s}]*/y;

/** A call's opening, up to its arguments. */
interface Head {
  form: CallForm;
  /** Empty while it is not known, as when it is inside the arguments' envelope. */
  name: string;
  /** What comes next: the arguments, something else, or nothing because the token limit fell here. */
  next: 'arguments' | 'other' | 'cut';
}

/** Reads calls from a tape, in any of the given forms. Only a head is ever read twice, so the work is linear. */
export class CallReader {
  /** Tried first, since the next call may share its wrapper. */
  private lastForm: CallForm | undefined;
  /** How many markers the head being read has had. */
  private markers = 0;

  constructor(
    private readonly tape: Tape,
    private readonly forms: readonly CallForm[],
    private readonly tools: DeclaredTools,
    private readonly wasCut: () => boolean,
  ) {}

  /** The calls whose markup begins with the marker that comes next. If there are none, what it has read is only text. */
  *readMarked(start: string): Reading<ToolCall[]> {
    for (const form of new Set([this.lastForm, ...this.forms])) {
      const head = form && startsOf(form).includes(start) && (yield* this.tape.attempt(this.readHead(form)));
      if (!head) continue;
      this.lastForm = form;
      return yield* this.readAfter(head);
    }
    return [];
  }

  /** The calls in a text that is their JSON and nothing else. */
  *readBare(): Reading<ToolCall[]> {
    const { tape, tools } = this;
    if (!(yield* tape.lookAhead(startsEnvelope(tape, tools)))) return [];
    const calls = yield* readEnvelopes(tape, tools, { bare: true, wasCut: this.wasCut });
    for (const form of this.forms) if (form.arguments === 'envelope') yield* this.readClosers(form);
    yield* tape.space();
    return (yield* tape.peek()) ? [] : calls;
  }

  private *readHead(form: CallForm): Reading<Head | undefined> {
    const { tape, tools } = this;
    this.markers = 0;
    tape.ranOut = false;
    for (const piece of form.wrapper ?? []) yield* this.readPiece(piece);
    for (const piece of form.lead) if (!(yield* this.readPiece(piece))) return this.cutHead(form);
    if (form.arguments === 'envelope') {
      return (yield* tape.sees('{', '[')) ? { form, name: '', next: 'arguments' } : this.cutHead(form);
    }

    const written = yield* readName(tape);
    const name = declaredName(form.arguments === 'keywords' ? written.replace(/\.call$/, '') : written, tools);
    if (!name) return tape.ranOut && startsDeclaredName(written, tools) ? this.cutHead(form) : undefined;
    yield* tape.space();
    for (const piece of form.link ?? []) yield* this.readPiece(piece);
    if (yield* tape.sees(...argumentStarts(form))) return { form, name, next: 'arguments' };
    // One marker and a name may be prose about calls.
    return this.cutHead(form, name) ?? (this.markers > 1 ? { form, name, next: 'other' } : undefined);
  }

  private *readPiece(piece: string | RegExp): Reading<boolean> {
    const { tape } = this;
    const found = typeof piece === 'string' ? yield* tape.accept(piece) : yield* tape.run(piece, MAX_NAME_CHARS);
    yield* tape.space();
    if (found && isMarker(found)) {
      this.markers++;
      // Models stutter, and a server may add the marker that the model wrote too.
      if (yield* tape.accept(found)) yield* tape.space();
    }
    return Boolean(found);
  }

  private cutHead(form: CallForm, name = ''): Head | undefined {
    return this.markers > 0 && this.tape.ranOut && this.wasCut() ? { form, name, next: 'cut' } : undefined;
  }

  private *readAfter({ form, name, next }: Head): Reading<ToolCall[]> {
    const { tape } = this;
    if (next === 'cut') {
      yield* tape.passRest(() => {});
      return [callInText(name, undefined)];
    }
    const calls =
      form.arguments === 'envelope'
        ? yield* readEnvelopes(tape, this.tools, { bare: false, wasCut: this.wasCut })
        : [callInText(name, next === 'arguments' ? yield* this.readArguments(form, name) : undefined)];
    if (calls.length === 0) return calls;
    if (calls.some((call) => call.unreadable)) yield* tape.readUntil(Markers.of(...form.closers.filter(isMarker)));
    const closed = yield* this.readClosers(form);
    const cut = tape.ranOut && this.wasCut();
    // All that can be left is the start of a closer.
    if (cut) yield* tape.passRest(() => {});
    if (closed) return calls;
    // Markers and a name with prose after them are a broken call only if the markup is closed as well.
    if (next === 'other' && form.closers.length > 0) return [];
    // Tags have no last bracket, so without a closer more of them may have been on their way.
    return typeof form.arguments === 'object' && cut ? [callInText(name, undefined)] : calls;
  }

  private *readArguments({ arguments: style, closers }: CallForm, name: string): Reading<string | undefined> {
    const { tape } = this;
    if (style === 'keywords') return yield* readKeywordArguments(tape);
    if (yield* tape.sees('{')) return yield* style === 'braces' ? readBracedArguments(tape) : tape.json();
    if (typeof style !== 'object') return '';
    return yield* readTaggedArguments(tape, style, closers, this.tools.get(name)?.parameters);
  }

  /** Reads those of the closers that are there, and tells whether any was. */
  private *readClosers({ closers }: CallForm): Reading<boolean> {
    let closed = false;
    for (const closer of closers) {
      while (yield* this.tape.acceptAfter(SPACE_OR_SPARE_BRACE, closer)) closed = true;
    }
    return closed;
  }
}

/** A closer is among them, since a call may have no arguments. */
function argumentStarts({ arguments: style, closers }: CallForm): string[] {
  if (style === 'keywords') return ['('];
  return ['{', ...(typeof style === 'object' ? [style.keyStart] : []), ...closers.filter(isMarker)];
}
