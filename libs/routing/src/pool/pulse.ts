/** A client that leaves sooner than this says nothing about a server. */
const LEAST_PATIENCE_MS = 150;
/** For how long a server is known to be slow, after a reply that it was long silent over. */
const SLOWNESS_KEPT_MS = 600_000;
/** Its next reply may take so many times as long. */
const SLOWNESS_MARGIN = 2;

/** One call that an endpoint owes a reply. */
export interface Call {
  readonly startedAt: number;
  /** The endpoint's `beats` when it began. */
  readonly beatsBefore: number;
  /** Whether another model could take the request. */
  readonly hasFallback: boolean;
  /** Ends it, so that its request can move on. */
  abandon?: () => void;
}

/** An endpoint's signs of life: any token, reply or error, for any request. */
export class Pulse {
  /** The oldest first. */
  readonly calls = new Set<Call>();
  /** Counted and not timed, since there is one for each token. */
  beats = 0;
  /** When its health may next be asked. */
  askAt = 0;
  /** Whether a client has left it in silence since then. */
  wasLeft = false;
  private slowest = { ms: 0, at: 0 };
  /** The silence before its latest answer. */
  private latestMs = 0;
  private seen = { beats: 0, at: 0 };
  private giveUps = { beats: -1, count: 0, since: 0, at: 0, waitedMs: 0 };

  /** The clients that gave up on it since its last sign of life. */
  get givenUp(): number {
    return this.giveUps.beats === this.beats ? this.giveUps.count : 0;
  }

  /** For how long it has owed a reply and given no sign of life, as far as the looks so far can tell. */
  silenceAt(now: number): number {
    if (this.seen.beats !== this.beats) this.seen = { beats: this.beats, at: now };
    const [oldest] = this.calls;
    return now - Math.max(this.seen.at, oldest?.startedAt ?? now);
  }

  /** The same, through calls that their clients have left, if one has since its health was asked. */
  neglectAt(now: number): number {
    return this.wasLeft && this.giveUps.beats === this.beats ? now - this.giveUps.since : 0;
  }

  /** Call it before the beat that is a call's first. */
  noteAnswer(now: number): void {
    const ms = this.silenceAt(now);
    this.latestMs = ms;
    if (ms >= this.slownessAt(now)) this.slowest = { ms, at: now };
  }

  /**
   * Says whether it counts: nobody got anything while the client waited, and that was longer than is usual for the model,
   * and than this endpoint has lately been silent and then answered. If it has been quick since, the waits of clients
   * that left in turn add up, or one slow reply would hide a hang.
   */
  noteGiveUp({ startedAt, beatsBefore }: Call, usualMs: number): boolean {
    const { beats, giveUps } = this;
    if (beats !== beatsBefore) return false;
    const now = performance.now();
    const {
      since,
      at,
      waitedMs: earlierMs,
    } = giveUps.beats === beats ? giveUps : { since: startedAt, at: 0, waitedMs: 0 };
    const ownMs = now - startedAt;
    const waitedMs = earlierMs + Math.min(ownMs, now - at);
    const silentMs = ownMs >= this.latestMs * SLOWNESS_MARGIN ? Math.max(ownMs, waitedMs) : ownMs;
    const counts = ownMs >= Math.max(usualMs, LEAST_PATIENCE_MS) && silentMs >= this.slownessAt(now) * SLOWNESS_MARGIN;
    this.giveUps = { beats, count: this.givenUp + Number(counts), since, at: now, waitedMs };
    this.wasLeft = true;
    return counts;
  }

  private slownessAt(now: number): number {
    return now - this.slowest.at < SLOWNESS_KEPT_MS ? this.slowest.ms : 0;
  }
}
