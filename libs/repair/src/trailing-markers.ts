import type { Ending, ReplyEvent, Stage } from '#core';
import { Markers, type Reading, type Tape } from '#scanning';
import type { MendContext } from './context.js';
import { TextStage } from './text-stage.js';

/** Drops markers that only white space follows. Anywhere else they are part of the answer. */
abstract class TrailingMarkers extends TextStage {
  protected abstract readonly markers: Markers;
  protected abstract areStray(): boolean;

  protected *read(tape: Tape): Reading {
    while (yield* tape.passUntil(this.markers, this.answer)) {
      const [, tail] = yield* tape.record(this.skipMarkers(tape));
      if (!(yield* tape.peek()) && this.areStray()) this.repaired('stray_marker');
      else this.answer(tail);
    }
  }

  private *skipMarkers(tape: Tape): Reading {
    while (yield* tape.accept(...this.markers.all)) yield* tape.space();
  }
}

/** End-of-turn tokens at the very end. A reply that the limit cut has no end of turn. */
export class LeakedEndTokens extends TrailingMarkers {
  protected readonly markers = Markers.of(...this.context.family.end_tokens);
  private finished = false;

  override end(ending: Ending): void {
    this.finished = ending.reason !== 'length';
    super.end(ending);
  }

  protected areStray(): boolean {
    return this.finished;
  }
}

/** A reasoning closer left at the end of the text, in a reply that calls a tool. */
export class CloserBesideCall extends TrailingMarkers {
  protected readonly markers: Markers;
  private called = false;

  constructor(next: Stage, context: MendContext, closer: string) {
    super(next, context);
    this.markers = Markers.of(closer);
  }

  override push(event: ReplyEvent): void {
    this.called ||= event.type === 'call';
    super.push(event);
  }

  protected areStray(): boolean {
    return this.called;
  }
}
