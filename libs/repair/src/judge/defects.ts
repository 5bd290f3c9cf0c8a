import type { FindingKind } from '#core';
import type { CheckedCall } from '../calls/check-call.js';
import type { Evidence } from './diagnosis.js';

/** A part of a reply that is not what was asked for, and that a second try could supply. */
export interface Defect {
  kind: FindingKind;
  wants: 'call' | 'answer';
  /** The declared tool that is to be called, if that is clear. */
  function?: string;
  /** The call that is to be replaced. */
  call?: CheckedCall;
}

export function defectsOf({ calls, expectations }: Evidence): Defect[] {
  return calls.flatMap((call): Defect[] => {
    const {
      problem,
      isSent,
      call: { name },
    } = call;
    if (!problem || isSent || problem.kind === 'tool_call_truncated') return [];
    return [{ kind: problem.kind, wants: 'call', function: expectations.tools.has(name) ? name : undefined, call }];
  });
}
