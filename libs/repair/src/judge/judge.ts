import { type Ending, type Finding, parseJson, type ReplyEvent } from '#core';
import { dropLeadingBlankLines } from '#scanning';
import { type BlockNotes, isBroken, wasCut } from '../context.js';
import type { Expectations } from '../expectations.js';
import { type Fault, FAULTS } from './faults.js';
import type { Tally } from './tally.js';

/** What one choice of one attempt came to. */
export interface Verdict {
  /** What was mended or noticed. A fault is not yet among them, since its action depends on what follows. */
  findings: Finding[];
  fault?: Fault;
  /** The functions whose calls were lost, if that is the fault. */
  lostFunctions: string[];
  /** The backend gave no answer and no call, and that is a finding: this one. */
  emptyBecause?: Finding['kind'];
  /** What to deliver last, if this attempt is the one delivered. */
  withheld: ReplyEvent[];
  ending: Ending;
}

export interface Evidence {
  tally: Tally;
  expectations: Expectations;
  block: BlockNotes;
  /** What the stages reported. */
  findings: Finding[];
}

/** So few tokens may be markers alone: no answer or call is hidden in them. */
const FEW_TOKENS = 16;

export function judge(evidence: Evidence): Verdict {
  const { tally, expectations } = evidence;
  const findings = [...evidence.findings];
  const truncated = findings.some(({ kind }) => kind === 'tool_call_truncated');
  const hasOutput = tally.answered || tally.calls.length > 0;
  const diagnosis = diagnose(evidence, truncated);
  const fault = diagnosis === 'misfiled' ? undefined : diagnosis;

  const withheld: ReplyEvent[] = tally.calls.map((call) => ({ type: 'call', call }));
  if (diagnosis === 'misfiled' || fault?.lastResort === 'answer') {
    withheld.push({ type: 'text', text: dropLeadingBlankLines(tally.reasoning ?? '') });
  } else if (tally.gap && !fault && !hasOutput && !truncated) {
    withheld.push({ type: 'text', text: tally.gap });
  }
  if (diagnosis === 'misfiled') findings.push({ kind: 'answer_in_reasoning', action: 'repaired' });

  const cutShort = truncated || (!hasOutput && diagnosis !== undefined && wasCut(tally.ending, expectations));
  const reason = fault === FAULTS.broken ? tally.ending.reason : finishReason(tally, cutShort);
  // A call recovered from the text changes the label as a matter of course.
  const recovered = reason === 'tool_calls' && tally.calls.some((call) => call.inText);
  if (reason !== tally.ending.reason && !recovered && fault?.lastResort !== 'error') {
    findings.push({ kind: 'finish_reason_wrong', action: 'repaired' });
  }
  if (fault !== FAULTS.broken) findings.push(...flags(tally, expectations, reason));

  const isLost = ({ kind }: Finding): boolean => kind === fault?.kind;
  const lost = findings.filter(isLost).map((finding) => finding.function ?? 'unknown');
  const cause =
    diagnosis === 'misfiled' ? 'answer_in_reasoning' : (fault?.kind ?? (truncated ? 'tool_call_truncated' : undefined));
  return {
    findings: findings.filter((finding) => !isLost(finding)),
    fault,
    lostFunctions: fault === FAULTS.droppedCall && lost.length === 0 ? ['unknown'] : lost,
    emptyBecause: hasOutput ? undefined : cause,
    withheld,
    ending: { ...tally.ending, reason },
  };
}

/** The fault, if the reply has one; `misfiled` if its reasoning is really its answer. */
function diagnose(
  { tally, expectations, block, findings }: Evidence,
  truncated: boolean,
): Fault | 'misfiled' | undefined {
  const { ending } = tally;
  if (isBroken(ending)) return FAULTS.broken;
  if (tally.calls.length > 0 || truncated) return undefined;
  if (findings.some(({ kind }) => kind === 'tool_call_dropped')) return FAULTS.droppedCall;
  if (tally.answered || ending.reason === 'content_filter') return undefined;

  if (wasCut(ending, expectations)) {
    if (tally.reasoned || block.opened) return FAULTS.exhausted;
    return (expectations.tokenLimit ?? Infinity) <= FEW_TOKENS ? FAULTS.noRoom : FAULTS.emptyAtLimit;
  }
  const canServeAsAnswer = tally.reasoned && tally.reasoning !== undefined;
  if (block.unconfirmed && canServeAsAnswer && ending.reason !== 'tool_calls') return FAULTS.unclosed;
  if (!tally.reasoned && stoppedByCaller(ending, expectations)) return undefined;
  if (expectations.offersTools && serverHidCall(tally)) return FAULTS.droppedCall;
  if (!tally.reasoned) return ending.usage?.promptTokens === 0 ? FAULTS.emptyPrompt : FAULTS.empty;
  const isAnswer = expectations.thinkingOff || (expectations.json && isJson(tally.reasoning ?? ''));
  return isAnswer && canServeAsAnswer ? 'misfiled' : FAULTS.reasoningOnly;
}

/** A server that never names the stop string gets the benefit of the doubt, if it read the prompt and wrote little. */
function stoppedByCaller({ stopString, usage }: Ending, { stopStrings, namesStopString }: Expectations): boolean {
  if (stopString !== undefined) return stopStrings.includes(stopString);
  return (
    stopStrings.length > 0 &&
    !namesStopString &&
    usage?.promptTokens !== 0 &&
    (usage?.completionTokens ?? 0) <= FEW_TOKENS
  );
}

/** The server says that there was a call, or billed far more tokens than it shows. */
function serverHidCall({ ending, reasoningBytes }: Tally): boolean {
  return ending.reason === 'tool_calls' || (ending.usage?.completionTokens ?? 0) > FEW_TOKENS + reasoningBytes / 2;
}

function finishReason({ ending: { reason }, calls }: Tally, cutShort: boolean): string | undefined {
  if (cutShort) return 'length';
  if (calls.length > 0) return reason === 'length' || reason === 'content_filter' ? reason : 'tool_calls';
  return reason === 'tool_calls' ? 'stop' : reason;
}

/** What is wrong with a reply, but is not ours to change. */
function flags(tally: Tally, { requiresCall, json }: Expectations, reason: string | undefined): Finding[] {
  const finished = reason === 'stop' && tally.answered && !tally.refused;
  const kinds = [
    finished && requiresCall && 'tool_choice_ignored',
    finished && json && tally.answer !== undefined && parseJson(tally.answer) === undefined && 'invalid_json',
    (reason === 'repetition' || (reason === 'length' && tally.loops.endsInLoop())) && 'repetition',
  ] as const;
  return kinds.flatMap((kind) => (kind ? { kind, action: 'flagged' } : []));
}

function isJson(text: string): boolean {
  return /^\s*[{[]/.test(text) && parseJson(text) !== undefined;
}
