import { sumOf } from '#engine/protocol';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Deployment } from '#routing';
import type { LastCall } from './counters.js';
import type { Health } from '../../../ui/src/snapshot.js';
import type { DeploymentReport } from './replicas.js';

/** The result of a call or a health check is trusted for this long. */
const FRESH_MS = 5000;
/** The page does not wait for a server that hangs. It gets the result at its next refresh. */
const MAX_WAIT_MS = 300;
/** After this long with no call, a failure says nothing about a server whose health check passes. */
const FAILURE_TRUSTED_MS = 30_000;

export interface Check {
  at: number;
  isHealthy: boolean;
  /** When it last turned from failing to healthy. */
  cameBackAt: number;
}

const checks = new WeakMap<Deployment, { askedAt: number; last?: Check }>();

/** Probes the server, unless a recent call has shown that it is healthy. */
export async function checkOf(deployment: Deployment, lastCall: LastCall | undefined): Promise<Check | undefined> {
  const at = Date.now();
  const known = checks.get(deployment) ?? { askedAt: 0 };
  checks.set(deployment, known);
  const provenAt = lastCall?.result === 'ok' ? lastCall.at : 0;
  if (at - Math.max(known.askedAt, provenAt) > FRESH_MS) {
    known.askedAt = at;
    const asking = deployment.probe(deployment.url.origin).then((result) => {
      const { isHealthy: wasHealthy = true, cameBackAt = 0 } = known.last ?? {};
      known.last = { at, isHealthy: result === 'healthy', cameBackAt: wasHealthy ? cameBackAt : at };
    });
    await Promise.race([asking, sleep(MAX_WAIT_MS)]);
  }
  return known.last;
}

export function latestCall(seen: readonly DeploymentReport[]): LastCall | undefined {
  return seen.flatMap(({ lastCall }) => lastCall ?? []).sort((a, b) => b.at - a.at)[0];
}

/** Combines what every replica has seen. A deployment is `serving` only if a call or a probe shows it. */
export function healthOf(seen: readonly DeploymentReport[], check: Check | undefined, now = Date.now()): Health {
  const sum = (count: 'endpoints' | 'ejected' | 'inFlight'): number => sumOf(seen, (one) => one[count]);
  const call = latestCall(seen);
  const isHealthy = check && check.at > (call?.at ?? 0) ? check.isHealthy : undefined;
  const cameBackAt = check?.cameBackAt ?? 0;
  // A health route may answer while every call fails, so by itself it clears only a failure to connect.
  const isBack = isHealthy === true && (call?.cause === 'ECONNREFUSED' || cameBackAt > (call?.at ?? 0));
  const failure =
    call && call.result !== 'ok' && !isBack ? { detail: call.cause || call.result, at: call.at } : undefined;
  const silence = silenceIn(seen, cameBackAt, now);
  const isOld = (at: number): boolean => isHealthy === true && now - at > FAILURE_TRUSTED_MS;
  const degradedBy = [...new Set(seen.flatMap((one) => one.degradedBy ?? []))].join(', ');

  if (sum('endpoints') === 0) return { tone: 'bad', word: 'no address' };
  if (sum('ejected') === sum('endpoints')) return { tone: 'bad', word: 'ejected', ...failure };
  if (isHealthy === false && sum('inFlight') === 0) {
    return { tone: 'bad', word: 'down', detail: 'its health check fails', ...failure };
  }
  if (silence && !isOld(silence.at)) {
    const detail = `no reply for ${Math.round(silence.ms / 1000)} s`;
    const hasOthersAnswering = call?.result === 'ok' && call.at > silence.at - silence.ms;
    return hasOthersAnswering ? { tone: 'poor', word: 'partly stuck', detail } : { tone: 'bad', word: 'stuck', detail };
  }
  if (failure && !isOld(failure.at) && call?.result !== 'unusable') return { tone: 'bad', word: 'failing', ...failure };
  if (isHealthy === false) return { tone: 'poor', word: 'not responding', detail: 'its health check fails' };
  if (degradedBy) return { tone: 'poor', word: 'degraded', detail: `more ${degradedBy} than its peers` };
  if (sum('ejected') > 0) return { tone: 'poor', word: 'partly ejected', ...failure };
  if (failure && !isOld(failure.at)) return { tone: 'poor', word: 'bad replies', ...failure };
  const unconfirmed = silence ? { detail: 'no reply', at: silence.at } : failure;
  if (unconfirmed) {
    return { tone: 'unknown', word: 'idle', detail: `its last call met ${unconfirmed.detail}`, at: unconfirmed.at };
  }
  return call || isHealthy ? { tone: 'good', word: 'serving' } : { tone: 'unknown', word: 'not checked yet' };
}

/** Returns the longest unusual silence since the server last came back, and when a call last waited in it. */
function silenceIn(
  seen: readonly DeploymentReport[],
  cameBackAt: number,
  now: number,
): { ms: number; at: number } | undefined {
  return seen
    .map(({ silentMs = 0, inFlight, lastEndedAt = now }) => ({ ms: silentMs, at: inFlight > 0 ? now : lastEndedAt }))
    .filter(({ ms, at }) => ms > 0 && at > cameBackAt)
    .sort((a, b) => b.ms - a.ms)[0];
}
