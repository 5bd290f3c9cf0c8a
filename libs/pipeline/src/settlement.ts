import type { Charge, Usage } from '#core';
import {
  type AttemptRecord,
  type AttemptResult,
  describeError,
  type EmptyOutcome,
  type SafeText,
  vouch,
} from '#telemetry';
import type { Attempt } from './attempt/attempt.js';
import type { Attempts } from './attempts.js';

const CHARS_PER_TOKEN = 4;
const MAX_FUNCTION_NAME_CHARS = 64;
const KNOWN_REASONS = ['stop', 'length', 'tool_calls', 'content_filter'];

export function chargeFor(attempt: Attempt): Charge[] {
  if (!didWork(attempt)) return [];
  const { promptTokens, completionTokens } = tokensOf(attempt);
  const { name: model, price } = attempt.deployment.context.model;
  return [
    {
      model,
      promptTokens,
      completionTokens,
      cost: (promptTokens * price.input + completionTokens * price.output) / 1e6,
    },
  ];
}

/** All that telemetry may know of an attempt. A function's name is here only if the request declared it. */
export function recordOf(attempt: Attempt, attempts: Attempts): AttemptRecord {
  const { deployment, call, startedAt, verdicts } = attempt;
  const { promptTokens, completionTokens } = tokensOf(attempt);
  const cause = verdicts.every(({ emptyBecause }) => emptyBecause) ? verdicts[0]?.emptyBecause : undefined;
  return {
    adapter: vouch(deployment.settings.adapter),
    ...deployment.labels,
    reason: attempt.options.reason,
    result: resultOf(attempt),
    status: call.status,
    cause: causeOf(attempt),
    delivered: attempt === attempts.delivered,
    seconds: (attempt.endedAt - startedAt) / 1000,
    firstTokenSeconds: call.firstTokenAt && (call.firstTokenAt - startedAt) / 1000,
    promptTokens,
    completionTokens,
    finishReasons: verdicts.flatMap(({ ending: { reason = '' } }) =>
      KNOWN_REASONS.includes(reason) ? vouch(reason) : [],
    ),
    findings: attempts.findingsOf(attempt).map(({ kind, action, function: name }) => ({
      kind,
      action,
      ...(name !== undefined && { function: vouch(name.slice(0, MAX_FUNCTION_NAME_CHARS)) }),
    })),
    empty: cause && { cause, outcome: emptyOutcome(attempts.delivered) },
  };
}

/** A reply that was cut off has no usage, and is estimated, so that leaving a stream early is not free. */
function tokensOf(attempt: Attempt): Usage {
  if (!didWork(attempt)) return { promptTokens: 0, completionTokens: 0 };
  if (attempt.usage) return attempt.usage;
  const { messages, tools, prompt, input, query, documents } = attempt.prepared.backendRequest.body;
  const promptChars = charsIn([messages, tools, prompt, input, query, documents]);
  const estimate = (chars: number): number => Math.ceil(chars / CHARS_PER_TOKEN);
  return { promptTokens: estimate(promptChars), completionTokens: estimate(attempt.reader.chars) };
}

/** Media are not text, and a number may be a token. */
function charsIn(value: unknown): number {
  if (typeof value === 'string') return value.startsWith('data:') ? 0 : value.length;
  if (typeof value !== 'object' || value === null) return typeof value === 'number' ? CHARS_PER_TOKEN : 0;
  return Object.values(value).reduce<number>((sum, item) => sum + charsIn(item), 0);
}

function didWork({ end }: Attempt): boolean {
  return end.kind === 'replied' || end.kind === 'cancelled';
}

function resultOf({ end, fault }: Attempt): AttemptResult {
  if (end.kind === 'replied') return fault ? 'unusable' : 'ok';
  if (end.kind !== 'refused') return end.kind;
  const { status } = end.error;
  return status >= 400 && status < 500 && status !== 429 ? 'rejected' : 'error';
}

function causeOf({ end }: Attempt): SafeText | undefined {
  return end.kind === 'unreachable' ? describeError(end.error).code : undefined;
}

function emptyOutcome(delivered: Attempt | undefined): EmptyOutcome {
  if (!delivered) return 'failed';
  const isStillEmpty = delivered.verdicts.every(({ emptyBecause, withheld }) => emptyBecause && withheld.length === 0);
  return isStillEmpty ? 'delivered' : 'recovered';
}
