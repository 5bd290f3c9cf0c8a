import { LRUCache } from 'lru-cache';
import { type Admission, Counters, type Policy } from '#store';

const MAX_KEYS = 50_000;
/** How long after its last use here a stored key is trusted without Redis. */
const TRUST_MS = 3_600_000;

interface Known {
  counters: Counters;
  policy: Policy;
  seenAt: number;
}

/** This replica's own copy of the keys and counters that it has seen, to go on with while Redis is down. */
export class Standby {
  private readonly known = new LRUCache<string, Known>({ max: MAX_KEYS });

  /** Notes the latest word on a key, and returns its counters. */
  remember(account: string, policy: Policy): Counters {
    const counters = this.countersOf(account) ?? new Counters();
    this.known.set(account, { counters, policy, seenAt: Date.now() });
    return counters;
  }

  forget(account: string): void {
    this.known.delete(account);
  }

  countersOf(account: string): Counters | undefined {
    return this.known.get(account)?.counters;
  }

  /** As `Meter.admit`, for the keys that were seen lately. */
  admit(account: string, given: Policy | undefined, lease: string | undefined): Admission | undefined {
    const known = this.known.get(account);
    const policy = given ?? (known && Date.now() - known.seenAt < TRUST_MS ? known.policy : undefined);
    return policy && this.remember(account, policy).admit(policy, lease);
  }
}
