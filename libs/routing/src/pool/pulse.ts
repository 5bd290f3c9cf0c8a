/** A client that leaves sooner than this says nothing about a server. */
const LEAST_PATIENCE_MS = 150;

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
  private seen = { beats: 0, at: 0 };
  private giveUps = { beats: 0, count: 0 };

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

  /** Says whether it counts: the client waited for longer than is usual, and all that while nobody got anything. */
  noteGiveUp({ startedAt, beatsBefore }: Call, usualMs: number): boolean {
    if (this.beats !== beatsBefore || performance.now() - startedAt < Math.max(usualMs, LEAST_PATIENCE_MS))
      return false;
    this.giveUps = { beats: this.beats, count: this.givenUp + 1 };
    return true;
  }
}
