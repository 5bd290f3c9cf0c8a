import type { AttemptResult, Summary } from '#engine';
import type { Charge } from '#engine/protocol';
import {
  type AttemptRecord,
  type AttemptResult as ResultLabel,
  describeError,
  type EmptyOutcome,
  vouch,
} from '#observability';
import type { Placement } from '#routing';

const MAX_FUNCTION_NAME_CHARS = 64;
const KNOWN_REASONS = ['stop', 'length', 'tool_calls', 'content_filter'];

export function chargeFor(
  { end, tokens: { promptTokens, completionTokens } }: AttemptResult,
  { deployment }: Placement,
): Charge[] {
  if (end.kind === 'refused' || end.kind === 'unreachable' || end.kind === 'timeout') return [];
  const { price } = deployment;
  const cost = (promptTokens * price.input + completionTokens * price.output) / 1e6;
  return [{ model: deployment.model.name, deployment: deployment.name, promptTokens, completionTokens, cost }];
}

/** All that telemetry may know of an attempt. A function's name is here only if the request declared it. */
export function recordOf(attempt: AttemptResult, { deployment, match }: Placement, summary: Summary): AttemptRecord {
  const { step, end, verdicts, tokens } = attempt;
  const { settings, labels } = deployment;
  const cause = verdicts.every(({ emptyBecause }) => emptyBecause) ? verdicts[0]?.emptyBecause : undefined;
  return {
    adapter: vouch(settings.adapter),
    ...labels,
    matched: match && end.kind === 'replied' ? vouch(labels.model.replace('*', () => match)) : undefined,
    reason: step.reason,
    result: labelOf(attempt),
    status: attempt.status,
    cause: end.kind === 'unreachable' ? describeError(end.error).code : undefined,
    delivered: summary.isDelivered(attempt),
    seconds: attempt.seconds,
    firstTokenSeconds: attempt.firstTokenSeconds,
    promptTokens: tokens.promptTokens,
    completionTokens: tokens.completionTokens,
    cachedTokens: attempt.usage?.cachedTokens,
    finishReasons: verdicts
      .map(({ ending }) => ending.reason ?? '')
      .filter((reason) => KNOWN_REASONS.includes(reason))
      .map(vouch),
    findings: summary.findingsOf(attempt).map(({ kind, action, function: name, argument, part }) => ({
      kind,
      action,
      ...(name !== undefined && { function: vouch(name.slice(0, MAX_FUNCTION_NAME_CHARS)) }),
      // The name of an ignored field is the client's own text, so only the client's report has it.
      ...(part !== undefined && kind !== 'parameter_ignored' && { part: vouch(part) }),
      ...(argument !== undefined && { argument: vouch(argument.slice(0, MAX_FUNCTION_NAME_CHARS)) }),
    })),
    unchecked: verdicts.flatMap(({ unchecked }) => unchecked),
    empty: cause && { cause, outcome: emptyOutcome(summary) },
  };
}

function labelOf({ end, unusable, failure }: AttemptResult): ResultLabel {
  if (end.kind === 'replied') return unusable ? 'unusable' : 'ok';
  if (end.kind === 'threw') return 'unusable';
  if (end.kind !== 'refused') return end.kind;
  // A 401, 403 or 404 that is the deployment's own failure has become a 502 by now.
  const status = failure?.status ?? end.error.status;
  return status < 500 && status !== 429 ? 'rejected' : 'error';
}

function emptyOutcome({ delivered }: Summary): EmptyOutcome {
  if (!delivered) return 'failed';
  const isStillEmpty = delivered.verdicts.every(({ emptyBecause, withheld }) => emptyBecause && withheld.length === 0);
  return isStillEmpty && delivered.suppliers.length === 0 ? 'delivered' : 'recovered';
}
