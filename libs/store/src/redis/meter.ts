import type { Policy } from '../keys.js';
import {
  type Admission,
  type Meter,
  type Receipt,
  type DenialReason,
  type Settlement,
  sumByModel,
  totalOf,
  type ModelUsage,
} from '../meter.js';
import type { Connection } from './connection.js';
import { decodeFields } from './keys.js';
import { checkVersion, type Layout } from './layout.js';
import { ADMIT, RENEW, SETTLE } from './meter-scripts.js';

type AdmitReply = [DenialReason | null, string[], number, number, number, number, string, number, number];

const NO_USAGE = { requests: 0, promptTokens: 0, completionTokens: 0, cost: 0 };

export class RedisMeter implements Meter {
  private readonly scripts;

  constructor(
    private readonly connection: Connection,
    private readonly layout: Layout,
  ) {
    this.scripts = {
      admit: connection.script<AdmitReply | null>('admit', ADMIT),
      renew: connection.script<null>('renew', RENEW),
      settle: connection.script<null>('settle', SETTLE),
    };
  }

  async admit(account: string, policy: Policy | undefined, lease: string | undefined): Promise<Admission | undefined> {
    const limits = policy ? JSON.stringify({ ...policy, models: undefined }) : '';
    const reply = await this.scripts.admit(this.namesOf(account), [Date.now(), limits, lease ?? '']);
    if (!reply) return undefined;
    const [refusal, stored, windowRequests, windowTokens, windowEndsAt, inFlight, spend, budgetTokens, budgetEndsAt] =
      reply;
    const budgetSpend = Number(spend);
    return {
      policy: policy ?? decodeFields<Policy>(stored),
      standing: { windowRequests, windowTokens, windowEndsAt, inFlight, budgetSpend, budgetTokens, budgetEndsAt },
      refusal: refusal ?? undefined,
    };
  }

  async renew(account: string, leases: readonly string[]): Promise<void> {
    await this.scripts.renew(this.namesOf(account), [Date.now(), ...leases]);
  }

  async settle({ account, usage, ...rest }: Settlement, { writer, ...serials }: Receipt): Promise<void> {
    const amounts = usage.flatMap(({ model, ...measures }) =>
      Object.entries(measures).flatMap(([measure, amount]) => [`usage:${measure}:${model}`, amount]),
    );
    await this.scripts.settle(
      [...this.namesOf(account), this.layout.receipts(writer, account)],
      [Date.now(), JSON.stringify({ ...rest, ...serials, ...totalOf(usage) }), ...amounts],
    );
  }

  async usage(account: string): Promise<ModelUsage[]> {
    const fields = await this.connection.run((redis) => redis.hgetall(this.layout.account(account)));
    if ('v' in fields) checkVersion(fields['v']);
    return sumByModel(
      Object.entries(fields).flatMap(([field, amount]) => {
        const [, measure, model = ''] = /^usage:(\w+):(.*)$/s.exec(field) ?? [];
        return measure ? [{ model, ...NO_USAGE, [measure]: Number(amount) }] : [];
      }),
    );
  }

  private namesOf(account: string): string[] {
    return [this.layout.key(account), this.layout.account(account), this.layout.slots(account)];
  }
}
