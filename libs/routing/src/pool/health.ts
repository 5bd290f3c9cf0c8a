import { LRUCache } from 'lru-cache';
import type { HealthSettings } from '#config';
import type { LeaseResult } from './types.js';

const MAX_REST_MULTIPLE = 10;
const MAX_CALLERS = 256;
/** For how long a good reply to one caller speaks against another caller's failures. */
const LATELY_MS = 10_000;

/** Orders results across endpoints, which a clock is too coarse for. */
let turn = 0;

interface Failure {
  turn: number;
  /** The caller whose request might have caused it. */
  suspect?: string;
}

interface CallerRecord {
  servedTurn: number;
  servedAt: number;
  failedTurn: number;
}

/** What one endpoint's results say about it. */
export class Health {
  /** When the next probe is due. Set only while it rests. */
  probeAt: number | undefined;
  /** Rises with each rest and return, so that an attempt that began before one can be told apart. */
  era = 0;
  private onTrial = false;
  private rests = 0;
  private returnedAt = 0;
  /** The latest failures in a row. */
  private streak: Failure[] = [];
  private readonly callers = new LRUCache<string, CallerRecord>({ max: MAX_CALLERS });

  get resting(): boolean {
    return this.probeAt !== undefined;
  }

  record(result: Exclude<LeaseResult, 'left' | 'neutral'>, caller: string, { failures }: HealthSettings): void {
    const record = this.callers.get(caller) ?? { servedTurn: 0, servedAt: -Infinity, failedTurn: 0 };
    this.callers.set(caller, record);
    if (result === 'ok') {
      record.servedTurn = ++turn;
      record.servedAt = performance.now();
      this.streak.length = 0;
      this.onTrial = false;
      return;
    }
    record.failedTurn = ++turn;
    this.streak.push({ turn, suspect: result === 'suspect' ? caller : undefined });
    this.streak.splice(0, this.streak.length - failures);
  }

  /** It was found to hang, so no further failure need be waited for. */
  condemn(): void {
    this.streak = [{ turn: ++turn }];
    this.onTrial = true;
  }

  /**
   * Enough failures in a row rest an endpoint. If they all came from one caller, that caller's requests may be the
   * cause, so two more things must hold: since the first failure, another endpoint has served that caller and never
   * failed it; and this endpoint has served no other caller lately. So requests that fail everywhere rest nothing.
   */
  deservesRest(all: readonly Health[], { failures }: HealthSettings): boolean {
    const [first] = this.streak;
    if (!first || failures === 0) return false;
    if (this.onTrial) return true;
    if (this.streak.length < failures) return false;
    const { suspect } = first;
    if (suspect === undefined || this.streak.some((failure) => failure.suspect !== suspect)) return true;
    const isServedElsewhere = all.some(({ callers }) => onlyServedSince(first.turn, callers.peek(suspect)));
    return isServedElsewhere && !this.servesOthersThan(suspect);
  }

  /** Returns the seconds that the rest lasts. Rests grow until the endpoint has stayed up for the longest one. */
  rest({ rest }: HealthSettings): number {
    const now = performance.now();
    if (!this.onTrial && now - this.returnedAt > rest * MAX_REST_MULTIPLE * 1000) this.rests = 0;
    const seconds = rest * Math.min(++this.rests, MAX_REST_MULTIPLE);
    this.probeAt = now + seconds * 1000;
    this.era++;
    return seconds;
  }

  /** A health route can answer while replies are still empty, so it is on trial until its first good reply. */
  wake(): void {
    this.probeAt = undefined;
    this.era++;
    this.onTrial = true;
    this.streak.length = 0;
    this.returnedAt = performance.now();
  }

  private servesOthersThan(caller: string): boolean {
    const since = performance.now() - LATELY_MS;
    return this.callers.find(({ servedAt }, other) => other !== caller && servedAt > since) !== undefined;
  }
}

function onlyServedSince(since: number, record: CallerRecord | undefined): boolean {
  return record !== undefined && record.servedTurn > since && record.failedTurn < since;
}
