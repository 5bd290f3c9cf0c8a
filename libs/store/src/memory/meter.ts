import type { Policy } from '../keys.js';
import { type Admission, type Meter, type Receipt, type Settlement, sumByModel, type ModelUsage } from '../meter.js';
import { Counters } from './counters.js';

class Account {
  readonly counters = new Counters();
  usage: ModelUsage[] = [];
  private readonly writers = new Map<string, { floor: number; serials: number[] }>();

  /** Whether this is the first time that the receipt is shown. */
  accept({ writer, serial, floor }: Receipt): boolean {
    const seen = this.writers.get(writer) ?? { floor, serials: [] };
    if (serial < seen.floor || seen.serials.includes(serial)) return false;
    const serials = [...seen.serials.filter((each) => each >= floor), serial];
    this.writers.set(writer, { floor: Math.max(floor, seen.floor), serials });
    return true;
  }
}

export class MemoryMeter implements Meter {
  private readonly accounts = new Map<string, Account>();

  constructor(private readonly storedPolicy: (id: string) => Policy | undefined) {}

  async admit(account: string, given: Policy | undefined, lease: string | undefined): Promise<Admission | undefined> {
    const policy = given ?? this.storedPolicy(account);
    return policy && this.open(account).counters.admit(policy, lease);
  }

  async renew(account: string, leases: readonly string[]): Promise<void> {
    this.open(account).counters.renew(leases);
  }

  async settle(settlement: Settlement, receipt: Receipt): Promise<void> {
    if (settlement.stored && !this.storedPolicy(settlement.account)) return;
    const account = this.open(settlement.account);
    if (!account.accept(receipt)) return;
    account.counters.settle(settlement);
    account.usage = sumByModel([...account.usage, ...settlement.usage]);
  }

  async usage(account: string): Promise<ModelUsage[]> {
    return this.accounts.get(account)?.usage ?? [];
  }

  forget(account: string): void {
    this.accounts.delete(account);
  }

  private open(name: string): Account {
    const account = this.accounts.get(name) ?? new Account();
    this.accounts.set(name, account);
    return account;
  }
}
