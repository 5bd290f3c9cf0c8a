const BUDGET_SHARE = 0.2;
const BUDGET_FLOOR = 10;
const FIRST_BACKOFF_SECONDS = 0.2;
const MAX_BACKOFF_SECONDS = 5;

/** Caps how many of a model's requests may be repeating at once, so that a sick backend's load is not multiplied. */
export class RetryBudget {
  private requests = 0;
  private repeats = 0;

  /** Enters a request. It has at most one share, from its first repeat until it leaves. */
  enter(): BudgetShare {
    this.requests++;
    let taken = false;
    const isAvailable = (): boolean => taken || this.repeats < Math.max(BUDGET_FLOOR, this.requests * BUDGET_SHARE);
    return {
      isAvailable,
      take: () => {
        if (taken || !isAvailable()) return taken;
        this.repeats++;
        return (taken = true);
      },
      leave: () => {
        this.requests--;
        if (taken) this.repeats--;
      },
    };
  }
}

export interface BudgetShare {
  /** Whether the request may be repeated. */
  isAvailable(): boolean;
  /** Says whether it was available. */
  take(): boolean;
  leave(): void;
}

/** Seconds to wait before retry number `retry`, from 1. Half is random, so that retries do not come in step. */
export function backoff(retry: number, jitter = Math.random()): number {
  const longest = Math.min(MAX_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2 ** (retry - 1));
  return (longest * (1 + jitter)) / 2;
}

/** The seconds that a `Retry-After` header asks for, as a count or as a date. */
export function readRetryAfter(header: string | undefined): number | undefined {
  if (!header) return undefined;
  const seconds = /^[\d.]+$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000;
  return Number.isFinite(seconds) ? Math.max(0, seconds) : undefined;
}
