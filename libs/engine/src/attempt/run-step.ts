import { GatewayError } from '#engine/protocol';
import type { Slot } from '../contract.js';
import type { ServedModel } from '../deployment/served-model.js';
import { RequestEdits } from '../prompt/edits.js';
import { prepare } from '../prompt/prepare.js';
import type { Step } from '../recovery/step.js';
import { attempt, type AttemptContext } from './attempt.js';
import { errorForFinding } from './errors.js';
import type { AttemptResult, StepResult } from './result.js';
import { trialOn, withRewrite } from './rewrite.js';

export type { AttemptContext };

/** Takes a slot on a deployment, prepares the request for it, makes the attempt, and learns from the result. */
export async function runStep(step: Step, context: AttemptContext): Promise<StepResult> {
  const { request, api, reply, cancellation, fixes, memory } = context;
  let slot: Slot | undefined;
  let result: AttemptResult | undefined;
  try {
    if (step.waitSeconds) await cancellation.sleep(step.waitSeconds);
    slot = await step.route.acquire({
      continues: step.goal === 'continuation',
      isFallback: step.reason === 'fallback',
      // Only the server that refused a request can show which rewrite it needs.
      prefers: step.changes.trial?.served,
    });
    const { served } = slot;
    const onFix = (rule: string): void => void fixes.add(rule);
    const trial = trialOn(served, step.changes);
    const edits = new RequestEdits(served, trial.omitted, onFix);
    const prepared = await cancellation.race(
      prepare(request, { api, served, step, answerSoFar: reply.answerFor(step), memory, trial, edits, onFix }),
    );

    result = await attempt(step, slot, prepared, context);
    learnFrom(result, served);
    result = withRewrite(result, prepared, trial);
    if (suspectsTruncation(result)) result = await withTruncationChecked(result, served, context);
    return result;
  } catch (error) {
    // A full queue, or a rule that refuses the request, ends one step and not the whole request.
    if (error instanceof GatewayError) return { step, end: { kind: 'not_sent' }, failure: error };
    throw error;
  } finally {
    slot?.release?.(result);
  }
}

function learnFrom({ end, verdicts }: AttemptResult, served: ServedModel): void {
  if (verdicts.some(({ reasoned }) => reasoned)) served.noteReasoning();
  if (end.kind === 'unreachable') served.forget();
  if (end.kind === 'unreachable' || (end.kind === 'replied' && end.broken)) served.noteSplitting(false);
  else if (verdicts.some(({ serverSplits }) => serverSplits)) served.noteSplitting(true);
}

function suspectsTruncation({ verdicts }: AttemptResult): boolean {
  return verdicts.some(({ findings }) => findings.some(({ kind }) => kind === 'prompt_truncated'));
}

/** A low count of prompt tokens proves that the prompt was cut only if the count includes the cached tokens. */
async function withTruncationChecked(
  result: AttemptResult,
  served: ServedModel,
  { api, policy }: AttemptContext,
): Promise<AttemptResult> {
  const hasNoCache = api === 'embeddings' || api === 'rerank';
  const isProof = hasNoCache || result.usage?.cachedTokens !== undefined || (await served.countsCachedTokens());
  if (isProof === undefined) return result;
  const proven = { kind: 'prompt_truncated', action: 'flagged', severity: 'error' } as const;
  const verdicts = result.verdicts.map((verdict) => ({
    ...verdict,
    findings: verdict.findings.flatMap((one) => (one.kind !== proven.kind ? one : isProof ? proven : [])),
  }));
  const fails = isProof && policy.mode === 'repair';
  return { ...result, verdicts, failure: fails ? errorForFinding(proven) : result.failure };
}
