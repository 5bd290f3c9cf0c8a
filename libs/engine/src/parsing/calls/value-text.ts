// Tagged values are not escaped, so a value may hold any markup, including its own end tag or a complete call.
import { escapeRegExp, GrowingText, memoize } from '#engine/protocol';
import { type Grammar, isMarker, type Pairs } from '#engine/models/families';
import { Markers } from '../markers.js';
import { type Reading, SPACE, type Tape, type TextSink } from '../tape.js';
import { MAX_NAME_CHARS } from './names.js';

const FENCE = /`{3,}/g;
const QUOTATION_MARK = /["'`]$/;
/** A quote token that is both opener and closer opens a string only where a value can start. */
const BEFORE_VALUE = /(?:[{(,]\s*[\w.-]+[:=]|[[,]) ?$/;

/** What the values of one reply share. */
export interface ValueContext {
  wasCut: () => boolean;
  /** The closers for which a search of the rest of the reply has found nothing, so that it is not repeated. */
  needsNoSearch: Set<string>;
  /** Prose after a call ends it at once, because the text must not wait. */
  stopsAtProse?: boolean;
}

/** Where one value stands. */
export interface ValuePlace extends ValueContext {
  grammar: Grammar;
  pairs: Pairs;
  /** The end tag of this value's argument. It is empty in a form that has none. */
  endTag: string;
  /** What may follow the last argument. */
  ends: string[];
  /** The parameters that the tool declares. */
  keys: string[];
  /** The value is in an element of another value. */
  isNested: boolean;
}

/** What follows a closer. `prose` means that the call ends there, and text comes after it. */
type Sequel = 'argument' | 'unknown_argument' | 'call' | 'prose' | 'nothing';

/**
 * Reads the text of one value, up to its closer. A closer can end the value only if the call's markup continues after
 * it. If there is still doubt, the reader matches openers with closers in the rest of the reply: a later closer that
 * nothing opened shows that this one was part of the value.
 */
export class ValueText {
  private readonly closer: string;
  /** The part of the closer that is not the model's own text, since only constants may become markers. */
  private readonly closerStart: string;
  private readonly opener: RegExp | undefined;
  /** The text since the last closer. */
  private recent = new GrowingText();
  /** How many openers the value holds that it has not closed. */
  private depth = 0;
  private inFence = false;
  /** What followed the closers that the last search passed. */
  private readonly laterSequels = new Set<Sequel>();

  /** A value that `isQuoted` stands between the form's string tokens, and their opener has been read. */
  constructor(
    private readonly tape: Tape,
    private readonly place: ValuePlace,
    private readonly isQuoted: boolean,
    private readonly sink: TextSink,
  ) {
    const quotes = isQuoted ? place.pairs.string : undefined;
    this.closer = quotes?.closer ?? place.endTag;
    this.closerStart = quotes?.closer ?? place.pairs.valueEnd.split('{key}')[0] ?? '';
    if (!quotes) this.opener = openerPattern(place);
    else if (quotes.opener !== quotes.closer) this.opener = new RegExp(escapeRegExp(quotes.opener), 'g');
  }

  /** Reads the value and its closer, and returns whether the value is certain to be complete. */
  *read(): Reading<boolean> {
    const { tape, closer, place } = this;
    const callCloser = this.isQuoted ? [] : place.grammar.closers.slice(0, 1).filter(isMarker);
    const markers = Markers.of(this.closerStart, ...callCloser);
    let hadCloser = false;
    let passedArgument = false;
    let isAmbiguous = false;
    for (let marker; (marker = yield* tape.passUntil(markers, this.write));) {
      const isCloser = Boolean(yield* tape.sees(closer));
      const before = this.catchUp();
      hadCloser ||= isCloser;
      const sequel: Sequel | undefined =
        isCloser || !hadCloser
          ? yield* tape.lookAhead(isCloser ? this.readSequel() : this.readEndWithoutTag())
          : undefined;
      if (!sequel) {
        this.write((yield* tape.accept(isCloser ? closer : marker)) ?? '');
        if (isCloser) this.depth = Math.max(0, this.depth + (yield* this.depthChange(before)));
        continue;
      }

      const isOpen = this.depth > 0 || this.inFence || !isCloser;
      const checksProse = !place.stopsAtProse && !place.needsNoSearch.has(closer);
      const isInDoubt = isOpen ? sequel !== 'nothing' : sequel === 'prose' && checksProse;
      if (isInDoubt && (yield* this.readToUnmatchedCloser(isCloser))) continue;
      if (isInDoubt && isCloser) place.needsNoSearch.add(closer);
      // The token limit may have cut off the closer that would have decided it.
      if (isOpen && place.wasCut()) break;
      // Either a stray opener has hidden the real closer, or another call follows. The call is lost with all that it may
      // hold, so that no example in it is run.
      const { laterSequels: later } = this;
      const mayBeExample = isInDoubt && this.depth > 0 && (sequel === 'prose' ? later.size > 0 : later.has('prose'));
      // In a code fence, an argument that the tool does not have is an example. The fence must then be closed.
      const isExample = this.inFence && sequel === 'unknown_argument';
      if (isCloser && (mayBeExample || isExample)) {
        isAmbiguous ||= mayBeExample;
        passedArgument ||= isExample;
        this.depth = Math.max(0, this.depth - 1);
        this.write((yield* tape.accept(closer)) ?? '');
        continue;
      }
      if (isCloser) yield* this.readCloser();
      return !isAmbiguous && !(passedArgument && this.inFence) && !(this.depth > 0 && sequel === 'prose');
    }
    yield* tape.passRest(this.sink);
    return false;
  }

  private readonly write: TextSink = (text) => {
    this.recent.add(text);
    this.sink(text);
  };

  /** Counts the openers and fences in the text since the last call, and returns that text. */
  private catchUp(): string {
    const text = this.recent.toString();
    this.recent = new GrowingText();
    this.depth += this.openersIn(text);
    if ((text.match(FENCE)?.length ?? 0) % 2 === 1) this.inFence = !this.inFence;
    return text;
  }

  private openersIn(text: string): number {
    return (this.opener && text.match(this.opener)?.length) ?? 0;
  }

  private isOpening(before: string): boolean {
    return !this.opener && BEFORE_VALUE.test(before.slice(-MAX_NAME_CHARS));
  }

  /** What a closer that was just read, and that no markup follows, does to the depth. In quotes it is only mentioned. */
  private *depthChange(before: string): Reading<number> {
    if (!this.opener) return this.isOpening(before) ? 1 : -1;
    const mark = before.slice(-1);
    return QUOTATION_MARK.test(mark) && mark === (yield* this.tape.peek()) ? 0 : -1;
  }

  /** If a later closer has no opener, adds the text before it to the value. Otherwise it reads nothing. */
  private *readToUnmatchedCloser(isAtCloser: boolean): Reading<boolean> {
    const [found, text] = yield* this.tape.record(this.tape.attempt(this.findUnmatchedCloser(isAtCloser)));
    if (!found) return false;
    // The openers and closers in this text match each other, so only its fences count.
    const depth = Math.max(0, this.depth - Number(isAtCloser));
    this.write(text);
    this.catchUp();
    this.depth = depth;
    return true;
  }

  private *findUnmatchedCloser(isAtCloser: boolean): Reading<boolean> {
    const { tape, closer, closerStart } = this;
    this.laterSequels.clear();
    if (isAtCloser) yield* tape.accept(closer);
    for (let depth = 0; ;) {
      const [text, found] = yield* tape.readUntil(Markers.of(closerStart));
      if (!found) return false;
      depth += this.openersIn(text);
      const isCloser = yield* tape.sees(closer);
      const mayEnd = isCloser && !(depth === 0 && this.isOpening(text)) && (yield* tape.lookAhead(this.readSequel()));
      if (mayEnd && depth === 0) return true;
      if (mayEnd) this.laterSequels.add(mayEnd);
      yield* tape.accept(isCloser ?? closerStart);
      if (isCloser) depth = Math.max(0, depth + (mayEnd ? -1 : yield* this.depthChange(text)));
    }
  }

  private *readCloser(): Reading<boolean> {
    const { tape, place } = this;
    yield* tape.accept(this.closer);
    return !this.isQuoted || !place.endTag || (yield* tape.acceptAfter(SPACE, place.endTag));
  }

  /** Reads a closer and what follows it. Returns nothing if the call's markup does not continue. */
  private *readSequel(): Reading<Sequel | undefined> {
    const { tape, place } = this;
    const { pairs, ends, keys } = place;
    // A quoted value is complete without its end tag, if the call ends there.
    const hasEndTag = yield* this.readCloser();
    const gap = yield* tape.run(/[\s,;]*/y);
    if (!(yield* tape.peek())) return 'nothing';
    if (yield* tape.sees(...ends)) return place.isNested ? 'argument' : yield* this.readCallEnd();
    if (!hasEndTag || (pairs.keyStart && !(yield* tape.accept(pairs.keyStart)))) return undefined;
    const key = (yield* tape.run(/[^=:,(){}[\]<>\n]*/y, MAX_NAME_CHARS)).replaceAll(/["']/g, '').trim();
    const isDeclared = keys.length === 0 || keys.some((one) => key === one || key.startsWith(`${one} `));
    // With nothing to mark its start, a key is known by the comma before it and the sign after it.
    const isKey =
      pairs.keyStart || ((isDeclared || gap.includes(',')) && (yield* tape.sees(pairs.keyEnd, this.closer)));
    return isKey ? (isDeclared ? 'argument' : 'unknown_argument') : undefined;
  }

  private *readCallEnd(): Reading<Sequel> {
    const { closers, ending } = this.place.grammar;
    for (const closer of [...closers, ...ending]) yield* this.tape.acceptAfter(SPACE, closer);
    return yield* this.readAfterCall();
  }

  /** The model may have forgotten the last end tag, if all the call's closers come, and then no prose. */
  private *readEndWithoutTag(): Reading<Sequel | undefined> {
    const { closers, ending } = this.place.grammar;
    for (const closer of closers) if (!(yield* this.tape.acceptAfter(SPACE, closer))) return undefined;
    for (const closer of ending) yield* this.tape.acceptAfter(SPACE, closer);
    const sequel = yield* this.readAfterCall();
    // In some forms, an argument begins with the same marker as a call.
    const { pairs } = this.place;
    const isArgument = !pairs.valueEnd.includes('{key}') && (yield* this.tape.sees(pairs.keyStart));
    return closers.length > 0 && sequel !== 'prose' && !isArgument ? sequel : undefined;
  }

  private *readAfterCall(): Reading<Sequel> {
    const { tape } = this;
    yield* tape.space();
    if (!(yield* tape.peek())) return 'nothing';
    return (yield* tape.sees(...this.place.grammar.starts)) ? 'call' : 'prose';
  }
}

function openerWith({ keyStart, keyEnd }: Pairs, key: string): RegExp {
  return new RegExp(`(?<!["'\`])${escapeRegExp(keyStart)}${key}${escapeRegExp(keyEnd)}`, 'g');
}

const anyOpener = memoize((pairs: Pairs) => openerWith(pairs, `[^<>\\n]{1,${MAX_NAME_CHARS}}?`));

/** Matches the start of an argument, unless quotation marks show that it is only mentioned. */
function openerPattern({ pairs, endTag }: ValuePlace): RegExp {
  // An end tag that names its key is matched only by an opener with the same key.
  const [before = '', after] = pairs.valueEnd.split('{key}');
  if (after === undefined) return anyOpener(pairs);
  return openerWith(pairs, escapeRegExp(endTag.slice(before.length, endTag.length - after.length)));
}
