import type { AuthSettings, KeySettings } from '#config';
import type { Policy } from '#store';
import { hashOf } from './secrets.js';

export const MASTER_ACCOUNT = 'master';

/** A key from the config file. Its account follows its name, so a new secret keeps the counters. */
export interface FileKey {
  account: string;
  name?: string;
  policy: Policy;
}

/** The keys of one version of the config file. */
export class Keyring {
  private readonly keys = new Map<string, FileKey>();

  constructor({ master_key, keys }: AuthSettings) {
    for (const each of keys) {
      this.keys.set(hashOf(each.key), { account: `file:${each.name}`, name: each.name, policy: policyOf(each) });
    }
    if (master_key) {
      this.keys.set(hashOf(master_key), { account: MASTER_ACCOUNT, policy: { models: [], blocked: false } });
    }
  }

  get empty(): boolean {
    return this.keys.size === 0;
  }

  withHash(hash: string): FileKey | undefined {
    return this.keys.get(hash);
  }

  find(test: (key: FileKey) => boolean): FileKey | undefined {
    return [...this.keys.values()].find(test);
  }
}

function policyOf(key: KeySettings): Policy {
  return {
    models: key.models,
    blocked: key.blocked,
    expiresAt: key.expires === undefined ? undefined : Date.parse(key.expires),
    rpm: key.rpm,
    tpm: key.tpm,
    maxParallel: key.max_parallel_requests,
    maxBudget: key.max_budget,
    tokenBudget: key.token_budget,
    budgetDuration: key.budget_duration,
  };
}
