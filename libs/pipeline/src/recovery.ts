import type { ModelSettings } from '#config';
import { CONTEXT_OVERFLOW, GatewayError } from '#core';
import type { Fault } from '#repair';
import { backoff, type BudgetShare, type Endpoint } from '#routing';
import type { AttemptReason } from '#telemetry';
import type { Attempt } from './attempt/attempt.js';
import type { Target } from './catalog/catalog.js';
import type { Deployment } from './catalog/deployment.js';
import type { Changes } from './prepare/prepare.js';

/** A longer `Retry-After` is passed on to the client, who can decide whether to wait. */
const MAX_WAIT_SECONDS = 10;
const NO_SUCH_ROUTE = [404, 405, 501];

/** One try: where it goes, and how it differs from the request as it came. */
export interface Step {
  target: Target;
  reason: AttemptReason;
  changes: Changes;
  waitSeconds?: number;
}

/** Decides what to try next: the same model again, then its fallbacks, all within `max_attempts`. */
export class Recovery {
  readonly tried: Endpoint<Deployment>[] = [];
  step: Step;
  private readonly settings: ModelSettings;
  private readonly budget: BudgetShare;
  private readonly visited: Target[];
  private attemptsLeft: number;
  /** These two count for the model that is being tried. */
  private recoveries = 0;
  private retries = 0;

  /** `resolve` finds a fallback by name, if it can take this request. */
  constructor(
    target: Target,
    private readonly resolve: (name: string) => Target | undefined,
  ) {
    this.step = { target, reason: 'first', changes: {} };
    this.settings = target.model.settings;
    this.budget = target.model.retryBudget.enter();
    this.visited = [target];
    this.attemptsLeft = this.settings.max_attempts;
  }

  /** Moves on to the next step, and says whether there is one. An error means that the step came to no attempt. */
  advance(result: Attempt | GatewayError): boolean {
    const step = result instanceof GatewayError ? this.fallback() : this.after(result);
    if (!step) return false;
    if (step.reason === 'fallback') {
      this.visited.push(step.target);
      this.recoveries = this.retries = 0;
    }
    this.step = step;
    return true;
  }

  close(): void {
    this.budget.leave();
  }

  private after(attempt: Attempt): Step | undefined {
    const { end, fault, prepared, options } = attempt;
    if (!attempt.failure || !attempt.isRepeatable) return undefined;
    if (end.kind === 'refused' && prepared.transport === 'raw' && NO_SUCH_ROUTE.includes(end.error.status)) {
      // The model has not seen the request, so this is not one of `max_attempts`.
      options.served.noteRawRefused();
      return this.repeat('retry', { overChat: true });
    }
    this.tried.push(options.endpoint);
    if (--this.attemptsLeft === 0) return undefined;
    if (options.observe) return end.kind === 'unreachable' && !end.sent ? this.retry() : undefined;
    if (fault) return prepared.choices > 1 ? undefined : this.recover(fault, attempt);
    if (end.kind !== 'refused') return this.retry();

    const { status, code } = end.error;
    if (code === CONTEXT_OVERFLOW) return this.fallback(this.settings.context_fallbacks);
    return status === 429 || status >= 500 ? this.retry(end.retryAfter) : undefined;
  }

  /** After a 200 with no usable reply. */
  private recover(fault: Fault, attempt: Attempt): Step | undefined {
    const changes = changesFor(fault, attempt);
    const mayRepeat = this.recoveries++ < this.step.target.model.settings.recovery.attempts;
    if (mayRepeat && changes) return this.repeat('recovery', changes);
    if (mayRepeat && fault.retry !== 'thinking_off' && this.budget.take()) return this.repeat('recovery');
    const isWorthAnotherModel = fault.lastResort === 'error' || fault.kind === 'reasoning_exhausted';
    return isWorthAnotherModel ? this.fallback() : undefined;
  }

  /** After a failed connection, a timeout, a 429 or a 5xx. */
  private retry(retryAfter = 0): Step | undefined {
    const { settings, pool } = this.step.target.model;
    const fallback = this.fallback();
    const isKeptForFallback = fallback && this.attemptsLeft === 1;
    const waitSeconds = pool.hasUntried(this.tried) ? 0 : Math.max(retryAfter, backoff(this.retries + 1));
    const mayRetry = this.retries++ < settings.retries && !isKeptForFallback && waitSeconds <= MAX_WAIT_SECONDS;
    return mayRetry && this.budget.take() ? { ...this.repeat('retry'), waitSeconds } : fallback;
  }

  private repeat(reason: AttemptReason, changes?: Changes): Step {
    return { target: this.step.target, reason, changes: { ...this.step.changes, ...changes } };
  }

  private fallback(names = this.settings.fallbacks): Step | undefined {
    const isNew = (target: Target): boolean =>
      !this.visited.some(({ model, wild }) => model === target.model && wild === target.wild);
    const target = names.flatMap((name) => this.resolve(name) ?? []).find(isNew);
    return target && { target, reason: 'fallback', changes: {} };
  }
}

/** What would make another try differ from this one, if anything would. */
function changesFor({ retry }: Fault, { prepared }: Attempt): Changes | undefined {
  if (retry === 'unchanged') return undefined;
  if (retry === 'over_chat') {
    return prepared.transport && prepared.transport !== 'chat' ? { overChat: true } : undefined;
  }
  return prepared.canTurnThinkingOff ? { thinkingOff: true } : undefined;
}
