import type { Admission, Policy, DenialReason, AccountState, ModelLimit } from '#storage';

export type LimitName = Exclude<DenialReason, 'blocked' | 'expired'>;

interface Limit {
  /** The suffix of its `x-ratelimit-*` headers. */
  header: string;
  /** Describes the limit for an error message. */
  describe(size: number): string;
  size: keyof Policy & ('rpm' | 'tpm' | 'maxParallel' | 'maxBudget' | 'tokenBudget');
  used: keyof AccountState;
  endsAt?: keyof AccountState;
}

export const LIMITS: Record<LimitName, Limit> = {
  rpm: {
    header: 'requests',
    describe: (size) => `limit of ${size} requests per minute`,
    size: 'rpm',
    used: 'windowRequests',
    endsAt: 'windowEndsAt',
  },
  tpm: {
    header: 'tokens',
    describe: (size) => `limit of ${size} tokens per minute`,
    size: 'tpm',
    used: 'windowTokens',
    endsAt: 'windowEndsAt',
  },
  parallel: {
    header: 'parallel-requests',
    describe: (size) => `limit of ${size} requests at a time`,
    size: 'maxParallel',
    used: 'inFlight',
  },
  budget: {
    header: 'budget',
    describe: (size) => `budget of ${size}`,
    size: 'maxBudget',
    used: 'budgetSpend',
    endsAt: 'budgetEndsAt',
  },
  token_budget: {
    header: 'token-budget',
    describe: (size) => `budget of ${size} tokens`,
    size: 'tokenBudget',
    used: 'budgetTokens',
    endsAt: 'budgetEndsAt',
  },
};

const EVERY_LIMIT = Object.values(LIMITS);

export function hasLimits(policy: Policy): boolean {
  return Boolean(policy.modelRpm ?? policy.modelTpm) || EVERY_LIMIT.some(({ size }) => policy[size] !== undefined);
}

/** Returns an account's limits for the model that has these names. */
export function modelLimitsOf(account: string, { modelRpm, modelTpm }: Policy, names: readonly string[]): ModelLimit[] {
  return [...new Set(names)].flatMap((model) => {
    const [rpm, tpm] = [modelRpm, modelTpm].map((sizes) =>
      sizes && Object.hasOwn(sizes, model) ? sizes[model] : undefined,
    );
    return rpm === undefined && tpm === undefined ? [] : [{ account, model, rpm, tpm }];
  });
}

/** Returns `undefined` for a limit that does not renew at a known time. */
export function secondsToRenewal({ endsAt }: Limit, state: AccountState): number | undefined {
  const time = endsAt && state[endsAt];
  return time ? Math.max(1, Math.ceil((time - Date.now()) / 1000)) : undefined;
}

/** If both the key and its team have a limit, the headers show the one with less remaining. */
export function limitHeaders(own: Admission): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const limit of EVERY_LIMIT) {
    const { policy, state } = own.team && remaining(limit, own.team) < remaining(limit, own) ? own.team : own;
    const size = policy[limit.size];
    if (size === undefined) continue;
    headers[`x-ratelimit-limit-${limit.header}`] = String(size);
    headers[`x-ratelimit-remaining-${limit.header}`] = String(roundMoney(Math.max(0, size - state[limit.used])));
    const seconds = secondsToRenewal(limit, state);
    if (seconds) headers[`x-ratelimit-reset-${limit.header}`] = `${seconds}s`;
  }
  return headers;
}

function remaining({ size, used }: Limit, { policy, state }: Admission): number {
  return (policy[size] ?? Infinity) - state[used];
}

/** Rounds to nine decimals, which removes the floating-point error of a sum. */
export function roundMoney(amount: number): number {
  return Number.isInteger(amount) ? amount : Math.round(amount * 1e9) / 1e9;
}
