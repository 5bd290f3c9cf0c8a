import { GrowingText } from '#core';

const WINDOW = 2048;
const MIN_LOOP_CHARS = 128;
/** For a reply that is nothing but the loop, as one from a model whose weights overflow is. */
const MIN_REPLY_CHARS = 32;
const MIN_TURNS = 6;

/** Keeps the end of a text, to tell whether it is going round in a loop. */
export class LoopDetector {
  private tail = new GrowingText();

  read(text: string): void {
    this.tail.add(text);
    if (this.tail.length > 2 * WINDOW) this.tail = new GrowingText(this.tail.toString().slice(-WINDOW));
  }

  endsInLoop(): boolean {
    const tail = this.tail.toString().slice(-WINDOW);
    // The loop may be white space itself, or have some after it.
    return endsInLoop(tail) || endsInLoop(tail.trimEnd());
  }
}

function endsInLoop(text: string): boolean {
  for (let period = 1; period * MIN_TURNS <= text.length; period++) {
    const loop = text.slice(-Math.max(MIN_LOOP_CHARS, period * MIN_TURNS));
    if (loop.length >= MIN_REPLY_CHARS && loop.startsWith(loop.slice(period))) return true;
  }
  return false;
}
