import { randomUUID } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { AuthSettings } from '#config';
import type { Charge } from '#core';
import { type Admission, type Policy, type Store, StoreUnavailableError, sumByModel, type ModelUsage } from '#store';
import type { Logger } from '#telemetry';
import { periodEnd } from './durations.js';
import { Keyring, MASTER_ACCOUNT } from './keyring.js';
import { Ledger } from './ledger.js';
import { hasLimits, limitHeaders } from './limits.js';
import { KeyManager } from './management/key-manager.js';
import { allowsModel, ANONYMOUS, type Principal } from './principal.js';
import { explainStoreError, notMaster, refusalError, unauthorized } from './refusals.js';
import { hashOf, secretIn } from './secrets.js';
import { Slots } from './slots.js';
import { Standby } from './standby.js';

/**
 * What a route asks for.
 * - `key`: any valid key.
 * - `inference`: a key with room under its limits.
 * - `operator`: the master key.
 * - `master`: the same; but while no key is configured, when the others let everyone in, it lets no one in.
 */
export type Requirement = 'key' | 'inference' | 'operator' | 'master';

/** Decides who is let in, and keeps account of what they use. */
export class Access {
  readonly keys: KeyManager;
  private keyring: Keyring;
  private readonly standby = new Standby();
  private readonly ledger: Ledger;
  private readonly slots: Slots;

  constructor(
    auth: AuthSettings,
    private readonly store: Store,
    logger: Logger,
  ) {
    this.keyring = new Keyring(auth);
    this.ledger = new Ledger(store, logger);
    this.slots = new Slots(store, this.standby);
    this.keys = new KeyManager(store, () => this.keyring, this.standby, this.ledger, logger);
  }

  /** Whether no key is configured, so that everyone is let in. */
  get open(): boolean {
    return this.keyring.empty;
  }

  reconfigure(auth: AuthSettings): void {
    this.keyring = new Keyring(auth);
  }

  /** Takes at most one round trip to the store. Fails with an `AccessError`. */
  async admit(headers: IncomingHttpHeaders, requirement: Requirement): Promise<Principal> {
    const { keyring } = this;
    if (keyring.empty && requirement !== 'master') return ANONYMOUS;
    if (keyring.empty) throw notMaster('This route needs the master key, and auth.master_key is not set.');

    const secret = secretIn(headers);
    if (!secret) throw unauthorized('missing_key');
    const hash = hashOf(secret);
    const { account = hash, policy } = keyring.withHash(hash) ?? {};
    const lease = requirement === 'inference' ? randomUUID() : undefined;

    const admission = await this.check(account, policy, lease);
    if (!admission) throw unauthorized('unknown_key');
    if (admission.refusal) throw refusalError(admission.refusal, admission);
    const needsMaster = requirement === 'master' || requirement === 'operator';
    if (needsMaster && account !== MASTER_ACCOUNT) throw notMaster('This route needs the master key.');
    return this.principalOf(account, policy === undefined, admission, lease);
  }

  /** Writes the usage that is still pending. Call it before the store is closed. */
  async close(): Promise<void> {
    this.slots.close();
    await this.ledger.close();
  }

  private async check(account: string, policy?: Policy, lease?: string): Promise<Admission | undefined> {
    const needsStore = !policy || (lease !== undefined && hasLimits(policy));
    if (!needsStore) return this.standby.admit(account, policy, undefined);
    try {
      const admission = await this.store.meter.admit(account, policy, lease);
      if (admission) this.standby.remember(account, admission.policy).adopt(admission);
      else this.standby.forget(account);
      return admission;
    } catch (error) {
      const admission = error instanceof StoreUnavailableError && this.standby.admit(account, policy, lease);
      if (!admission) throw explainStoreError(error, 'the API key cannot be checked');
      return admission;
    }
  }

  private principalOf(account: string, stored: boolean, admission: Admission, lease: string | undefined): Principal {
    const { policy } = admission;
    let slot = policy.maxParallel === undefined ? undefined : lease;
    let charged = false;
    if (slot) this.slots.hold(account, slot);

    const settle = (charges: readonly Charge[]): void => {
      const leases = slot ? [slot] : [];
      const usage = charged ? [] : usageOf(charges);
      if (slot) this.slots.release(account, slot);
      slot = undefined;
      charged ||= usage.length > 0;
      if (leases.length + usage.length === 0) return;

      const duration = policy.budgetDuration;
      const period = duration ? { duration, endsAt: periodEnd(duration, Date.now()) } : undefined;
      const settlement = { account, stored, leases, usage, period, late: false };
      this.standby.countersOf(account)?.settle(settlement);
      this.ledger.record(settlement, hasLimits(policy));
    };
    const mayUse = (names: readonly string[]): boolean => allowsModel(policy.models, names);
    return { id: account, headers: lease ? limitHeaders(admission) : {}, mayUse, settle };
  }
}

function usageOf(charges: readonly Charge[]): ModelUsage[] {
  // The counts come from a backend, and one that is no number, or is below zero, would spoil a key's sums for good.
  const sane = (amount: number): number => (amount > 0 && amount <= Number.MAX_SAFE_INTEGER ? amount : 0);
  const attempts = charges.map(({ model, promptTokens, completionTokens, cost }) => ({
    model,
    requests: 0,
    promptTokens: Math.ceil(sane(promptTokens)),
    completionTokens: Math.ceil(sane(completionTokens)),
    cost: sane(cost),
  }));
  return sumByModel(attempts).map((usage) => ({ ...usage, requests: 1 }));
}
