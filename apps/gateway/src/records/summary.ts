import { type ApiName, type AttemptSummary, type RequestSummary, sumOf } from '#engine/protocol';
import type { AttemptRecord, RequestRecord } from '#observability';

export function summaryOf(record: RequestRecord, endedAt: number, replica: string): RequestSummary & { api: ApiName } {
  const { id, clientRequestId, api, model, key, team, outcome, status = 200, code, seconds, fixes, attempts } = record;
  const total = (count: 'promptTokens' | 'completionTokens'): number => sumOf(attempts, (attempt) => attempt[count]);
  return {
    id,
    client_request_id: clientRequestId ?? null,
    time: new Date(endedAt - seconds * 1000).toISOString(),
    replica,
    api,
    model,
    key: key ?? null,
    team: team ?? null,
    user: record.user ?? null,
    account: record.account ?? null,
    outcome,
    status,
    code: code ?? null,
    seconds: rounded(seconds),
    prompt_tokens: total('promptTokens'),
    completion_tokens: total('completionTokens'),
    fixes,
    attempts: attempts.map(attemptSummaryOf),
  };
}

function attemptSummaryOf(attempt: AttemptRecord): AttemptSummary {
  const { model, matched, deployment, adapter, reason, result, status, cause, delivered, firstTokenSeconds } = attempt;
  return {
    model,
    matched: matched ?? null,
    deployment,
    adapter,
    reason,
    result,
    status: status ?? null,
    cause: cause ?? null,
    delivered,
    seconds: rounded(attempt.seconds),
    first_token_seconds: firstTokenSeconds === undefined ? null : rounded(firstTokenSeconds),
    prompt_tokens: attempt.promptTokens,
    completion_tokens: attempt.completionTokens,
    finish_reasons: attempt.finishReasons,
    findings: attempt.findings,
  };
}

function rounded(seconds: number): number {
  return Math.round(seconds * 1000) / 1000;
}
