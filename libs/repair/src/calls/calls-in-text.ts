import type { Ending, ReplyEvent, Stage } from '#core';
import { isBlank } from '#scanning';
import { type MendContext, wasCut } from '../context.js';
import { type CallRun, CallScanner } from './call-scanner.js';

/** Turns call markup into calls: anywhere in the answer, and at the end of reasoning that has no answer. */
export class CallsInText implements Stage {
  private readonly answer: CallScanner;
  /** Gone once there is an answer, which shows that any call in the reasoning was a draft. */
  private reasoning: CallScanner | undefined;

  constructor(
    private readonly next: Stage,
    private readonly context: MendContext,
  ) {
    const { family } = context;
    const { tools } = context.expectations;
    this.answer = new CallScanner({
      family,
      tools,
      text: (text) => next.push({ type: 'text', text }),
      interjected: (run) => this.makeCalls(run),
    });
    this.reasoning = new CallScanner({
      family,
      tools,
      text: (text) => next.push({ type: 'reasoning', text }),
      interjected: (run) => this.keepAsReasoning(run),
    });
  }

  push(event: ReplyEvent): void {
    if (event.type === 'reasoning' && this.reasoning) return this.reasoning.feed(event.text);
    if (this.reasoning && event.type !== 'extra' && (event.type === 'call' || !isBlank(event.text))) {
      this.keepAsReasoning(this.reasoning.close(false));
      this.reasoning = undefined;
    }
    if (event.type === 'text') this.answer.feed(event.text);
    else this.next.push(event);
  }

  end(ending: Ending): void {
    const cut = wasCut(ending, this.context.expectations);
    const lastThought = this.reasoning?.close(cut);
    if (cut) this.keepAsReasoning(lastThought);
    else this.makeCalls(lastThought);
    this.makeCalls(this.answer.close(cut));
    this.next.end(ending);
  }

  private makeCalls(run: CallRun | undefined): void {
    if (run?.strayCloser) this.context.report({ kind: 'stray_marker', action: 'repaired' });
    for (const call of run?.calls ?? []) this.next.push({ type: 'call', call });
  }

  private keepAsReasoning(run: CallRun | undefined): void {
    if (run) this.next.push({ type: 'reasoning', text: run.markup });
  }
}
