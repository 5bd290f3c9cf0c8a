import { type Ending, type Family, memoize } from '#engine/protocol';
import { isBlank, Markers, type Reading, startsOf, type Tape } from '#engine/parsing';
import type { ChainEvent } from './context.js';
import { TextStage } from './text-stage.js';

/** Drops markers that only white space follows. Anywhere else they are part of the answer. */
abstract class TrailingMarkers extends TextStage {
  protected abstract areStray(): boolean;

  /** Reads a run of these markers, and passes it on unless it ends the text. */
  protected *readRun(tape: Tape, markers: readonly string[]): Reading {
    const [, run] = yield* tape.record(skipRun(tape, markers));
    if (!isBlank(run) && !(yield* tape.peek()) && this.areStray()) this.repaired('stray_marker');
    else this.answer(run);
  }
}

function* skipRun(tape: Tape, markers: readonly string[]): Reading {
  do yield* tape.space();
  while (yield* tape.accept(...markers));
}

const endTokensOf = memoize((family: Family) => {
  const { all: tokens } = new Markers([...family.end_tokens]);
  // `</s>` is HTML too, in an answer that has opened that element.
  const startTags = tokens.filter((token) => token.startsWith('</')).map((token) => token.replace('/', ''));
  return { tokens, startTags, markers: new Markers([...tokens, ...startTags]) };
});

/** Drops end-of-turn tokens at the very end. A reply that the token limit cut has no end of turn. */
export class LeakedEndTokens extends TrailingMarkers {
  private finished = false;

  override end(ending: Ending): void {
    this.finished = ending.reason !== 'length';
    super.end(ending);
  }

  protected *read(tape: Tape): Reading {
    const { tokens, startTags, markers } = endTokensOf(this.context.family);
    for (let marker; (marker = yield* tape.passUntil(markers, this.answer));) {
      if (startTags.includes(marker)) yield* tape.passRest(this.answer);
      else yield* this.readRun(tape, tokens);
    }
  }

  protected areStray(): boolean {
    return this.finished;
  }
}

/**
 * Drops what a server's parsers leave beside a call: its wrapper as the only text, or a reasoning closer at the end of
 * the text.
 */
export class LeftoversBesideCall extends TrailingMarkers {
  private called = false;

  override push(event: ChainEvent): void {
    this.called ||= event.type === 'call';
    super.push(event);
  }

  protected *read(tape: Tape): Reading {
    const { family } = this.context;
    const closers = family.markers ? [family.markers.closer] : [];
    yield* this.readRun(tape, [...closers, ...startsOf(family).wrapping]);
    while (yield* tape.passUntil(Markers.of(...closers), this.answer)) yield* this.readRun(tape, closers);
  }

  protected areStray(): boolean {
    return this.called;
  }
}
