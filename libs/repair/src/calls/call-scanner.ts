import type { DeclaredTools, Family, ToolCall } from '#core';
import { formsOf, startsOf } from '#families';
import { CodeTracker, Markers, type Reading, SPACE, Tape, type TextSink, TrailingSpace } from '#scanning';
import { CallReader } from './call-reader.js';
import { mendArguments } from './mend-arguments.js';

/** Calls with no text between them. */
export interface CallRun {
  calls: ToolCall[];
  /** All that they replace, with the white space and stray closers around them. */
  markup: string;
  strayCloser: boolean;
}

export interface ScanOptions {
  family: Family;
  tools: DeclaredTools;
  text: TextSink;
  /** Calls that more text follows. */
  interjected(run: CallRun): void;
}

/** Separates a stream of text into prose and the calls written in it. */
export class CallScanner {
  private readonly tape = new Tape((tape) => this.read(tape));
  private readonly code = new CodeTracker();
  private readonly prose = new TrailingSpace((text) => this.passProse(text));
  private run: CallRun | undefined;
  private hadProse = false;
  private cut = false;

  constructor(private readonly options: ScanOptions) {}

  feed(text: string): void {
    this.tape.feed(text);
  }

  /** Returns the calls with which the text ends. */
  close(cut: boolean): CallRun | undefined {
    this.cut = cut;
    this.tape.close();
    if (this.run) this.run.markup += this.prose.take();
    this.prose.release();
    return this.run;
  }

  private *read(tape: Tape): Reading {
    const forms = formsOf(this.options.family);
    const starts = Markers.of(...forms.flatMap(startsOf));
    const reader = new CallReader(tape, forms, this.options.tools, () => this.cut);

    this.write(yield* tape.space());
    yield* this.collect(tape, reader.readBare());
    for (let start; (start = yield* tape.passUntil(starts, this.write));) {
      const advanced = !this.code.quotes() && (yield* this.collect(tape, reader.readMarked(start)));
      if (!advanced) this.write((yield* tape.accept(start)) ?? '');
    }
  }

  /** Keeps the calls that a reading finds, or passes on what it read. Tells whether it read anything. */
  private *collect(tape: Tape, reading: Reading<ToolCall[]>): Reading<boolean> {
    const [calls, markup] = yield* tape.record(reading);
    if (calls.length === 0) {
      this.write(markup);
      return markup !== '';
    }
    const [strayCloser, tail] = yield* tape.record(this.skipClosers(tape));
    const run = (this.run ??= { calls: [], markup: '', strayCloser: false });
    for (const call of calls) run.calls.push(call);
    run.markup += this.prose.take() + markup + tail;
    run.strayCloser ||= strayCloser;
    return true;
  }

  private *skipClosers(tape: Tape): Reading<boolean> {
    const closer = this.options.family.markers?.closer;
    let skipped = false;
    while (closer && (yield* tape.acceptAfter(SPACE, closer))) skipped = true;
    return skipped;
  }

  private readonly write: TextSink = (text) => {
    this.code.read(text);
    this.prose.write(text);
  };

  private passProse(text: string): void {
    const { run } = this;
    // Markup in the middle of prose that holds no readable call is a description of one.
    if (run && this.hadProse && run.calls.every(isUnreadable)) this.options.text(run.markup);
    else if (run) this.options.interjected(run);
    this.run = undefined;
    this.hadProse = true;
    this.options.text(text);
  }
}

function isUnreadable(call: ToolCall): boolean {
  return mendArguments(call.arguments) === undefined;
}
