import assert from 'node:assert';
import type { ModelSettings } from '#config';
import type { Finding, FindingAction, GatewayError, Report } from '#core';
import type { Outcome } from '#telemetry';
import type { Attempt } from './attempt/attempt.js';
import { CLIENT_LEFT } from './cancellation.js';

/** A request's attempts, and what they come to. What was done about a fault is known only once all are over. */
export class Attempts {
  readonly all: Attempt[] = [];
  /** The one whose reply the client gets. */
  delivered: Attempt | undefined;
  /** What decoding left out of the request. */
  omissions: readonly Finding[] = [];

  /** The latest attempt whose reply is better than an error. If there is none, throws the last one's failure. */
  choose({ mode, recovery }: ModelSettings): Attempt {
    const passesFaults = mode === 'observe' || recovery.on_failure === 'pass';
    const last = this.all.at(-1);
    const candidates = last?.gate.committed ? [last] : this.all;
    this.delivered = candidates.findLast((attempt) => isDeliverable(attempt, passesFaults));
    if (this.delivered) return this.delivered;
    assert(last?.failure);
    throw last.failure;
  }

  findingsOf(attempt: Attempt): Finding[] {
    const faultAction = this.actionOnFault(attempt);
    const found = attempt.verdicts.flatMap(({ findings, fault, lostFunctions }): Finding[] => {
      const noticed = findings.map((one) => (one.action === 'flagged' ? { ...one, action: faultAction } : one));
      if (!fault) return noticed;
      const lost = { kind: fault.kind, action: faultAction };
      return [
        ...noticed,
        ...(lostFunctions.length > 0 ? lostFunctions.map((name) => ({ ...lost, function: name })) : [lost]),
      ];
    });
    return attempt === this.all[0] ? [...this.omissions, ...found] : found;
  }

  /** Absent if there is nothing to report. */
  report(): Report | undefined {
    const findings = this.all.flatMap((attempt) => this.findingsOf(attempt));
    if (findings.length === 0) return undefined;
    const distinct = new Map(findings.map((one) => [`${one.kind} ${one.action} ${one.function}`, one]));
    return { findings: [...distinct.values()], attempts: this.all.length };
  }

  outcome(error: GatewayError | undefined): Outcome {
    if (error?.status === CLIENT_LEFT) return 'cancelled';
    if (error) {
      const foundNoRoom = error.status === 503 && this.all.length === 0;
      return error.status < 500 || foundNoRoom ? 'rejected' : 'failed';
    }
    const ofReply = this.delivered ? this.findingsOf(this.delivered) : [];
    const findings = ofReply.filter((one) => !this.omissions.includes(one));
    if (findings.some(({ action }) => action === 'flagged')) return 'flagged';
    if (this.all.length > 1) return 'recovered';
    return findings.length > 0 ? 'repaired' : 'clean';
  }

  private actionOnFault(attempt: Attempt): FindingAction {
    if (attempt === this.delivered) return 'flagged';
    return attempt === this.all.at(-1) ? 'failed' : 'retried';
  }
}

/** A reply that has no finish reason cannot be streamed as it is: clients would take it for a whole one. */
function isDeliverable({ end, fault, verdicts, options }: Attempt, passesFaults: boolean): boolean {
  if (end.kind !== 'replied' || end.broken) return false;
  if (fault?.lastResort !== 'error') return true;
  return passesFaults && (!options.delivery.isLive || verdicts.every(({ ending }) => ending.reason !== undefined));
}
