import type { Finding, GatewayError, Outcome, Report } from '#engine/protocol';
import { findingsIn, type RatedFinding } from '#engine/repair';
import { errorForFinding } from '../attempt/errors.js';
import type { AttemptResult } from '../attempt/result.js';
import { CLIENT_LEFT } from '../cancellation.js';
import type { Policy } from '../contract.js';
import { type Candidate, isBlocking } from './candidates.js';
import type { Conclusion } from './conclusion.js';

/** What a request's attempts found, and what was done about it. That is known only once all of them are over. */
export class Summary {
  /** The reply that the client got. It is absent if the client got an error. */
  readonly delivered: Candidate | undefined;
  /** The findings of each attempt, in order. */
  private readonly byAttempt: readonly RatedFinding[][];
  private readonly findings: readonly RatedFinding[];

  constructor(
    readonly attempts: readonly AttemptResult[] = [],
    /** What decoding left out of the request. */
    private readonly omissions: readonly Finding[] = [],
    private readonly conclusion?: Conclusion,
  ) {
    this.delivered = conclusion?.candidate;
    this.byAttempt = attempts.map((attempt, at) => this.withActions(attempt, at === 0 ? [...omissions] : []));
    this.findings = this.byAttempt.flat();
  }

  /** Whether the client got a part of what this attempt wrote. */
  isDelivered(attempt: AttemptResult): boolean {
    if (!this.conclusion) return false;
    const { candidate, continued } = this.conclusion;
    return attempt === candidate.base || candidate.suppliers.includes(attempt) || continued.includes(attempt);
  }

  get lastDelivered(): AttemptResult | undefined {
    return this.attempts.findLast((attempt) => this.isDelivered(attempt));
  }

  findingsOf(attempt: AttemptResult): Finding[] {
    return (this.byAttempt[this.attempts.indexOf(attempt)] ?? []).map(withoutSeverity);
  }

  /** The report is absent if there is no finding, and every check was made. */
  report(): Report | undefined {
    const { findings } = this;
    const incomplete = this.attempts.filter((attempt) => hasUnchecked(attempt) && this.isDelivered(attempt));
    if (findings.length + incomplete.length === 0) return undefined;
    const unchecked = [...new Set(incomplete.flatMap(({ verdicts }) => verdicts.flatMap((one) => one.unchecked)))];
    const distinct = new Map(findings.map((one) => [`${one.kind} ${one.action} ${one.function} ${one.part}`, one]));
    const report = { findings: [...distinct.values()].map(withoutSeverity), attempts: this.attempts.length };
    return unchecked.length > 0 ? { ...report, unchecked } : report;
  }

  /** Throws if the reply has a finding that the policy does not let through. */
  enforce(policy: Policy): void {
    const blocking = this.findings.filter((finding) => isBlocking(finding, policy));
    // A prompt that was cut explains whatever else is wrong.
    const finding = blocking.find(({ kind }) => kind === 'prompt_truncated') ?? blocking[0];
    const invalidParts = this.delivered?.verdicts.flatMap((verdict) => verdict.invalidParts);
    if (finding) throw errorForFinding(finding, invalidParts);
  }

  outcome(error: GatewayError | undefined): Outcome {
    if (error?.status === CLIENT_LEFT) return 'cancelled';
    if (error) {
      const foundNoCapacity = error.status === 503 && this.attempts.length === 0;
      return error.status < 500 || foundNoCapacity ? 'rejected' : 'failed';
    }
    const findings = this.findings.filter((one) => !this.omissions.includes(one) && !isRemovedField(one));
    if (findings.some(({ action }) => action === 'flagged')) return 'flagged';
    // A request that only had to be rewritten has not met a failure.
    if (this.attempts.filter(({ rewrite }) => !rewrite || rewrite.overChat || rewrite.trial?.isNonStreaming).length > 1)
      return 'recovered';
    return findings.length > 0 ? 'repaired' : 'clean';
  }

  /** A finding that was not repaired stays `flagged` only in the reply that was delivered. Only an error has `failed` ones. */
  private withActions(attempt: AttemptResult, findings: RatedFinding[]): RatedFinding[] {
    const { delivered } = this;
    const isBase = attempt === delivered?.base;
    // The findings of a supplier that still hold are among those of the reply that it amended.
    const isSupplier = delivered?.suppliers.includes(attempt);
    const action = !delivered && attempt === this.attempts.at(-1) ? 'failed' : 'retried';
    if (isBase) findings.push(...(attempt.request.findings ?? []));
    for (const verdict of isBase ? delivered.verdicts : attempt.verdicts) {
      for (const finding of findingsIn(verdict)) {
        if (isBase || finding.action !== 'flagged') findings.push(finding);
        else if (!isSupplier) findings.push({ ...finding, action });
      }
    }
    return findings;
  }
}

function hasUnchecked({ verdicts }: AttemptResult): boolean {
  return verdicts.some(({ unchecked }) => unchecked.length > 0);
}

/** A removed field says nothing about the model or its server, so it does not change a request's outcome. */
function isRemovedField({ kind, action }: Finding): boolean {
  return kind === 'parameter_ignored' && action === 'flagged';
}

function withoutSeverity({ severity: _severity, ...finding }: RatedFinding): Finding {
  return finding;
}
