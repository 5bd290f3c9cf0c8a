import { allowsModel, type Role } from '#config';
import type { Caller, Charge, RequestCount } from '#engine/protocol';
import {
  type DailyUsage,
  dayOf,
  type KeyPolicy,
  type Meter,
  type ModelLimit,
  type ModelUsage,
  type Settlement,
  sumByModel,
  totalOf,
} from '#storage';
import { modelLimitsOf } from './limits.js';
import { modelLimitError } from './refusals.js';

export const MAX_USER_CHARS = 256;
/** All tokens share this account and key name, so that users add neither counters nor metric labels. */
export const JWT_ACCOUNT = 'jwt';

/** Who a key or token belongs to. */
export interface Identity extends Pick<Caller, 'id' | 'key' | 'team' | 'user'> {
  /** The key's name in the `/key/*` routes. Unlike `id`, it changes with the secret. */
  readonly token: string;
  readonly role?: Role;
}

/** The caller of a request that was admitted. */
export interface Principal extends Caller, Identity {
  /** The `x-ratelimit-*` headers for the reply. */
  readonly headers: Readonly<Record<string, string>>;
}

/** A key's or a team's account, as one request uses it. */
export interface Account {
  readonly name: string;
  readonly policy: KeyPolicy;
  /** The first call frees the request's slot. */
  charge(used: Pick<Settlement, 'usage' | 'daily' | 'modelTokens'>): Promise<void> | undefined;
}

/** Returns the name that a client gave for its end user, if it is text. */
export function userNameOf(given: unknown): string | undefined {
  // The copy keeps a short name from holding the whole request body in memory.
  return (typeof given === 'string' && Buffer.from(given.trim().slice(0, MAX_USER_CHARS)).toString()) || undefined;
}

export class AdmittedKey implements Principal {
  readonly id: string;
  readonly token: string;
  readonly key: string;
  readonly team: string | undefined;
  readonly user: string | undefined;
  readonly role: Role | undefined;
  readonly priority: number;
  readonly disableFallbacks: boolean;
  readonly allowExternal: boolean;
  readonly onFailure: Caller['onFailure'];
  private isCounted = false;
  /** The names of the model that the request asked for, and the limits that apply to it. */
  private asked: { names: readonly string[]; limits: ModelLimit[] } | undefined;

  constructor(
    identity: Identity,
    readonly headers: Readonly<Record<string, string>>,
    private readonly meter: Pick<Meter, 'admitModel'>,
    private readonly ofKey: Account,
    private readonly ofTeam?: Account,
  ) {
    ({ id: this.id, token: this.token, key: this.key, team: this.team, user: this.user, role: this.role } = identity);
    this.priority = ofKey.policy.priority ?? ofTeam?.policy.priority ?? 0;
    this.disableFallbacks = Boolean(ofKey.policy.disableFallbacks || ofTeam?.policy.disableFallbacks);
    this.allowExternal = ofKey.policy.allowExternal !== false && ofTeam?.policy.allowExternal !== false;
    this.onFailure = ofKey.policy.onFailure ?? ofTeam?.policy.onFailure;
  }

  mayUse(names: readonly string[]): boolean {
    return allowsModel(this.ofKey.policy.models, names) && allowsModel(this.ofTeam?.policy.models ?? [], names);
  }

  async admitModel(names: readonly string[]): Promise<void> {
    const accounts = this.ofTeam ? [this.ofKey, this.ofTeam] : [this.ofKey];
    if (!accounts.some(({ policy }) => policy.modelRpm || policy.modelTpm)) return;
    const limits = accounts.flatMap(({ name, policy }) => modelLimitsOf(name, policy, names));
    if (limits.length === 0) return;
    this.asked = { names, limits };
    const refusal = await this.meter.admitModel(
      limits,
      accounts.map(({ name }) => name),
    );
    const limit = refusal && limits[refusal.index];
    if (!limit) return;
    // A request that a limit refuses is not part of the usage.
    this.isCounted = true;
    throw modelLimitError(
      limit.account === this.ofKey.name ? 'The API key' : `The team '${this.team}'`,
      limit,
      refusal,
    );
  }

  settle(charges: readonly Charge[], count?: RequestCount): PromiseLike<void> | void {
    const attempts = this.isCounted ? [] : charges.map(sanitized);
    const daily = this.isCounted ? [] : this.dailyOf(attempts, count);
    this.isCounted ||= daily.length > 0;
    const usage = usageOf(attempts);
    const ofKey = this.ofKey.charge({ usage, daily, modelTokens: this.modelTokens(this.ofKey, usage) });
    const ofTeam = this.ofTeam?.charge({ usage, modelTokens: this.modelTokens(this.ofTeam, usage) });
    return ofKey && ofTeam ? ofKey.then(() => ofTeam) : (ofKey ?? ofTeam);
  }

  private modelTokens({ name }: Account, usage: readonly ModelUsage[]): Settlement['modelTokens'] {
    if (!this.asked) return undefined;
    const { names, limits } = this.asked;
    const { tokens } = totalOf(usage.filter(({ model }) => names.includes(model)));
    return limits.filter(({ account }) => account === name).map(({ model }) => [model, tokens]);
  }

  /** Tokens count under each deployment that worked on the request. The request itself counts under one. */
  private dailyOf(attempts: readonly Charge[], count: RequestCount | undefined): DailyUsage[] {
    const day = dayOf(Date.now());
    const user = this.user ?? count?.user;
    const row = ({ model, deployment, promptTokens, completionTokens, cost }: Charge): DailyUsage => {
      const series = { account: this.ofKey.name, key: this.key, team: this.team, user, model, deployment };
      return { series, day, requests: 0, failed: 0, promptTokens, completionTokens, cost };
    };
    const rows = attempts.map(row);
    if (!count) return rows;
    const { model, deployment, failed } = count;
    let counted = rows.find(({ series }) => series.model === model && series.deployment === deployment);
    if (!counted) rows.push((counted = row({ model, deployment, promptTokens: 0, completionTokens: 0, cost: 0 })));
    counted.requests = 1;
    counted.failed = Number(failed);
    return rows;
  }
}

/** A request counts once for each model, however many attempts it took. */
function usageOf(attempts: readonly Charge[]): ModelUsage[] {
  const rows = attempts.map(({ model, promptTokens, completionTokens, cost }) => ({
    model,
    requests: 1,
    promptTokens,
    completionTokens,
    cost,
  }));
  return rows.length > 1 ? sumByModel(rows).map((usage) => ({ ...usage, requests: 1 })) : rows;
}

/** The counts come from a backend. A negative count or NaN would corrupt a key's totals permanently. */
function sanitized({ model, deployment, promptTokens, completionTokens, cost }: Charge): Charge {
  const sane = (amount: number): number => (amount > 0 && amount <= Number.MAX_SAFE_INTEGER ? amount : 0);
  return {
    model,
    deployment,
    promptTokens: Math.ceil(sane(promptTokens)),
    completionTokens: Math.ceil(sane(completionTokens)),
    cost: sane(cost),
  };
}
