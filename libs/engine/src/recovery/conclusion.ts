import assert from 'node:assert';
import { type ClientEvent, type Ending, type GatewayError, sumOf, tokensIn, type Usage } from '#engine/protocol';
import { type CheckedCall, isReadable, type Verdict } from '#engine/repair';
import { type AttemptResult, type StepResult, wasSent } from '../attempt/result.js';
import type { Policy } from '../contract.js';
import type { Reply } from '../delivery/reply.js';
import { type Candidate, candidatesOf, isBlocked } from './candidates.js';
import { invalidPartsOf, resumes } from './step.js';

/** The reply that the client gets. */
export interface Conclusion {
  readonly candidate: Candidate;
  /** The attempts that broke off, and whose answer this reply continues. */
  readonly continued: readonly AttemptResult[];
  /** For each choice, the events that have not been sent yet. */
  readonly rest: readonly (readonly ClientEvent[])[];
  readonly endings: readonly Ending[];
  readonly usage?: Usage;
}

/** Chooses the latest reply that is better than an error. If there is none, throws the error that explains that best. */
export function conclude(
  history: readonly StepResult[],
  policy: Policy,
  { allows, isStream }: Pick<Reply, 'allows' | 'isStream'>,
): Conclusion {
  const passesAll = policy.mode === 'observe' || policy.recovery.on_failure === 'pass';
  const attempts = history.filter(wasSent);
  // A reply that the client has begun to get cannot be replaced by an earlier one.
  const latest = attempts.findLast(({ step }) => step.goal !== 'calls');
  const candidates = candidatesOf(history).filter(({ base }) => allows.replace || base === latest);
  const usable = candidates.filter((one) => isDeliverable(one, passesAll, isStream));
  const allowed = usable.filter((one) => !isBlocked(one, policy));
  const candidate = allowed.findLast((one) => !isFailedCorrection(one)) ?? allowed.at(-1) ?? usable.at(-1);
  if (!candidate) throw failureOf(history);

  const { base, verdicts } = candidate;
  const calls = verdicts.map((verdict) => verdict.calls.filter((call) => isDue(call, passesAll)));
  const before = resumes(base.step) ? attempts.slice(0, attempts.indexOf(base)) : [];
  const start = before.findLastIndex(({ step }) => step.goal === 'reply' || step.goal === 'correction');
  const continued = before.slice(start).filter(({ end }) => end.kind === 'replied');
  return {
    candidate,
    continued,
    rest: verdicts.map(({ withheld }, choice) => [
      ...(base.held[choice] ?? []),
      ...withheld,
      ...(calls[choice] ?? []).map(({ call }): ClientEvent => ({ type: 'call', call })),
    ]),
    endings: verdicts.map(({ ending }, choice) =>
      ending.reason === 'stop' && calls[choice]?.length ? { ...ending, reason: 'tool_calls' } : ending,
    ),
    usage: usageOf(candidate, continued),
  };
}

/** A reply with no finish reason cannot be streamed as it is, because clients would take it for a complete one. */
function isDeliverable(
  { base: { end }, unusable, verdicts }: Candidate,
  passesAll: boolean,
  isStream: boolean,
): boolean {
  if (end.kind !== 'replied' || end.broken || unusable?.isHalt) return false;
  if (unusable?.severity !== 'error') return true;
  const isComplete = ({ ending, calls }: Verdict): boolean =>
    ending.reason !== undefined && calls.every((call) => !call.isSent || isReadable(call));
  return passesAll && (!isStream || verdicts.every(isComplete));
}

/** Whether it is no better than the reply that it was meant to correct. That reply then stands. */
function isFailedCorrection({ base: { step }, verdicts: [verdict], unusable }: Candidate): boolean {
  const invalidParts = invalidPartsOf(step);
  if (!verdict || invalidParts.every(({ kind }) => kind === 'tool_call_dropped')) return false;
  const lacksCall = invalidParts.some(({ wants }) => wants === 'call') && verdict.calls.length === 0;
  return lacksCall || Boolean(unusable) || verdict.invalidParts.length > 0 || verdict.ending.reason === 'length';
}

/** An unreadable call may be passed on, because an agent hands the parse error back to the model. */
function isDue(checked: CheckedCall, passesAll: boolean): boolean {
  const { call, isSent, problem } = checked;
  const isAsWritten = problem === 'tool_call_dropped' && call.name !== '' && call.arguments.trim() !== '';
  return !isSent && (isReadable(checked) || (passesAll && isAsWritten));
}

/** The error of the last attempt that was meant to be the reply, and not of one that was only meant to add to it. */
function failureOf(history: readonly StepResult[]): GatewayError {
  const wasMeantAsReply = ({ step, end }: AttemptResult): boolean =>
    end.kind === 'threw' || step.goal === 'reply' || (step.goal !== 'calls' && end.kind === 'replied');
  const { failure } = history.filter(wasSent).findLast(wasMeantAsReply) ?? history.at(-1) ?? {};
  assert(failure);
  return failure;
}

/** The usage as if one attempt had written the reply. What other attempts added has no count of its own, and is estimated. */
function usageOf(
  { base, suppliers, verdicts: [verdict] }: Candidate,
  continued: readonly AttemptResult[],
): Usage | undefined {
  const { usage } = base;
  const isOfOneAttempt = suppliers.length === 0 && (continued.length === 0 || base.step.goal === 'restart');
  if (!usage || !verdict || isOfOneAttempt) return usage;
  if (suppliers.length > 0) {
    const supplied = sumOf(suppliers, ({ tokens }) => tokens.completionTokens);
    const own = verdict.calls.filter((call) => base.verdicts[0]?.calls.includes(call));
    const kept = verdict.chars + sumOf(own, ({ call }) => call.arguments.length);
    return { promptTokens: usage.promptTokens, completionTokens: tokensIn(kept) + supplied };
  }
  const earlier = tokensIn(continued.at(-1)?.verdicts[0]?.chars ?? 0);
  // A server that sent the start again may have generated it again, and then it has counted it.
  const completionTokens = verdict.repeatedStart
    ? Math.max(usage.completionTokens, tokensIn(verdict.chars))
    : usage.completionTokens + earlier;
  return { promptTokens: Math.max(1, usage.promptTokens - earlier), completionTokens };
}
