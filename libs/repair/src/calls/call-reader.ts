import type { DeclaredTools, ToolCall } from '#core';
import { Markers, type Reading, type Tape } from '#scanning';
import { readBracedArguments, readTaggedArguments } from './arguments.js';
import { type CallForm, isMarker } from './dialects.js';
import { callInText, callsInEnvelope, ENVELOPE_KEYS } from './envelope.js';
import { declaredName } from './names.js';

const NAME = /[^\s<>"`{[(]*/y;
const MAX_NAME_CHARS = 256;
const SPACE_OR_SPARE_BRACE = /[\s}]*/y;
const WHOLE_NAME = /"name"\s{0,8}:\s{0,8}"[^"]{0,256}"/;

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
  constructor(
    private readonly tape: Tape,
    private readonly forms: readonly CallForm[],
    private readonly tools: DeclaredTools,
    private readonly wasCut: () => boolean,
  ) {}

  /** The calls whose markup starts here. If there are none, what it has read is only text. */
  *readMarked(): Reading<ToolCall[]> {
    for (const form of this.forms) {
      const head = yield* this.tape.attempt(this.readHead(form));
      if (head) return yield* this.readAfter(head);
    }
    return [];
  }

  /** The calls in a text that is their JSON and nothing else. */
  *readBare(): Reading<ToolCall[]> {
    const calls = (yield* this.seesEnvelope()) ? yield* this.readEnvelopes(true) : [];
    if (calls.length === 0) return calls;
    for (const form of this.forms) if (form.arguments === 'envelope') yield* this.readClosers(form);
    yield* this.tape.space();
    return (yield* this.tape.peek()) ? [] : calls;
  }

  private *readHead(form: CallForm): Reading<Head | undefined> {
    const { tape, tools } = this;
    let markers = 0;
    const accept = function* (piece: string | RegExp): Reading<boolean> {
      const found = typeof piece === 'string' ? yield* tape.accept(piece) : yield* tape.run(piece, MAX_NAME_CHARS);
      if (found && isMarker(found)) markers++;
      yield* tape.space();
      return Boolean(found);
    };
    const cut = (name = ''): Head | undefined =>
      markers > 0 && this.ranIntoLimit() ? { form, name, next: 'cut' } : undefined;

    tape.ranOut = false;
    for (const piece of form.wrapper ?? []) yield* accept(piece);
    for (const piece of form.lead) if (!(yield* accept(piece))) return cut();
    if (form.arguments === 'envelope')
      return (yield* tape.sees('{', '[')) ? { form, name: '', next: 'arguments' } : cut();

    const written = yield* tape.run(NAME, MAX_NAME_CHARS);
    const name = declaredName(written, tools);
    if (!name) return [...tools.keys()].some((one) => `functions.${one}`.includes(written)) ? cut() : undefined;
    yield* tape.space();
    for (const piece of form.link ?? []) yield* accept(piece);
    const keyStart = typeof form.arguments === 'object' ? [form.arguments.keyStart] : [];
    if (yield* tape.sees('{', ...keyStart, ...form.closers.filter(isMarker))) return { form, name, next: 'arguments' };
    return cut(name) ?? (markers > 1 ? { form, name, next: 'other' } : undefined);
  }

  private *readAfter({ form, name, next }: Head): Reading<ToolCall[]> {
    const { tape } = this;
    if (next === 'cut') {
      yield* tape.passRest(() => {});
      return [callInText(name, undefined)];
    }
    const calls =
      form.arguments === 'envelope'
        ? yield* this.readEnvelopes(false)
        : [callInText(name, next === 'arguments' ? yield* this.readArguments(form, name) : undefined)];
    if (calls.length === 0) return calls;
    if (calls.some((call) => call.unreadable)) yield* tape.readUntil(Markers.of(...form.closers.filter(isMarker)));
    const closed = yield* this.readClosers(form);
    // Markers and a name with prose after them are a broken call only if the markup is closed as well.
    if (!closed && next === 'other' && form.closers.length > 0) return [];
    // Tags have no last bracket, so without a closer more of them may have been on their way.
    if (!closed && typeof form.arguments === 'object' && this.wasCut()) return [callInText(name, undefined)];
    return calls;
  }

  private *readArguments({ arguments: style, closers }: CallForm, name: string): Reading<string | undefined> {
    const { tape } = this;
    if (yield* tape.sees('{')) return yield* style === 'braces' ? readBracedArguments(tape) : tape.json();
    if (typeof style !== 'object') return '';
    return yield* readTaggedArguments(tape, style, closers, this.tools.get(name)?.parameters);
  }

  private *readEnvelopes(bare: boolean): Reading<ToolCall[]> {
    const calls: ToolCall[] = [];
    do {
      const json = yield* this.tape.json();
      const more = callsInEnvelope(json, this.tools, bare);
      const cutBeforeName = !bare && this.ranIntoLimit() && !WHOLE_NAME.test(json);
      if (more.length === 0 && (bare || (calls.length === 0 && !cutBeforeName))) return [];
      for (const call of more.length > 0 ? more : [callInText('', undefined)]) calls.push(call);
    } while (yield* this.tape.attempt(this.skipToNextEnvelope()));
    return calls;
  }

  private *skipToNextEnvelope(): Reading<boolean> {
    yield* this.tape.space();
    if (yield* this.tape.accept(';', ',')) yield* this.tape.space();
    return yield* this.seesEnvelope();
  }

  /** Looks at the first member only, so that JSON that is no call streams on at once. */
  private *seesEnvelope(): Reading<boolean> {
    const { tape, tools } = this;
    let plausible = false;
    const look = function* (): Reading<false> {
      if (yield* tape.accept('[')) yield* tape.space();
      if (!(yield* tape.accept('{'))) return false;
      yield* tape.space();
      const key = yield* tape.accept(...ENVELOPE_KEYS.map((one) => `"${one}"`));
      yield* tape.run(/[\s:"]*/y, MAX_NAME_CHARS);
      plausible = key === '"name"' ? Boolean(declaredName(yield* tape.run(NAME, MAX_NAME_CHARS), tools)) : Boolean(key);
      return false;
    };
    yield* tape.attempt(look());
    return plausible;
  }

  /** Reads those of the closers that are there, and tells whether any was. */
  private *readClosers({ closers }: CallForm): Reading<boolean> {
    let closed = false;
    for (const closer of closers) {
      if (yield* this.tape.acceptAfter(SPACE_OR_SPARE_BRACE, closer)) closed = true;
    }
    return closed;
  }

  private ranIntoLimit(): boolean {
    return this.tape.ranOut && this.wasCut();
  }
}
