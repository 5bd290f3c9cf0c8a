import type { Ending, ReplyEvent } from '#core';
import type { Expectations } from './expectations.js';
import { Inspection, type Mending } from './inspection.js';
import type { Verdict } from './judge/judge.js';

/** The client gets the events as they came, while the chain runs on a copy: what it would mend is only flagged. */
export class Observation extends Inspection {
  private ending: Ending = {};

  constructor(
    expectations: Expectations,
    mending: Mending | undefined,
    private readonly deliver: (event: ReplyEvent) => void,
  ) {
    super(expectations, mending, () => {});
  }

  override push(event: ReplyEvent): void {
    this.deliver(event);
    super.push(event);
  }

  override end(ending: Ending): void {
    this.ending = ending;
    super.end(ending);
  }

  override verdict(): Verdict {
    const verdict = super.verdict();
    const findings = verdict.findings.map((finding) => ({ ...finding, action: 'flagged' as const }));
    return { ...verdict, findings, withheld: [], ending: this.ending };
  }
}
