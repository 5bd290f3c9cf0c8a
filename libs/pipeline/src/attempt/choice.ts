import type { Ending, ReplyEvent, Stage } from '#core';
import { Inspection, type Verdict } from '#repair';
import type { Prepared } from '../prepare/prepare.js';

/** One choice of an attempt, which ends in a verdict. */
export interface Choice extends Stage {
  readonly inspection: Inspection;
  verdict(): Verdict;
}

type Deliver = (event: ReplyEvent) => void;

/** The client gets the mended events. */
export function mendedChoice({ expectations, mending }: Prepared, deliver: Deliver): Choice {
  const inspection = new Inspection(expectations, mending, deliver);
  return {
    inspection,
    push: (event) => inspection.push(event),
    end: (ending) => inspection.end(ending),
    verdict: () => inspection.verdict(),
  };
}

/** The client gets the events as they came, while the chain runs on a copy: what it would mend is only flagged. */
export function verbatimChoice({ expectations, mending }: Prepared, deliver: Deliver): Choice {
  const inspection = new Inspection(expectations, mending, () => {});
  let ending: Ending = {};
  return {
    inspection,
    push(event) {
      deliver(event);
      inspection.push(event);
    },
    end(given) {
      ending = given;
      inspection.end(given);
    },
    verdict() {
      const verdict = inspection.verdict();
      const findings = verdict.findings.map((finding) => ({ ...finding, action: 'flagged' as const }));
      return { ...verdict, findings, withheld: [], ending };
    },
  };
}
