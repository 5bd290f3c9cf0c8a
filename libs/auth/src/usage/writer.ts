import { randomUUID } from 'node:crypto';
import {
  addTotals,
  type DailyUsage,
  OTHER_USERS,
  seriesName,
  type Settlement,
  type Store,
  StoreUnavailableError,
  sumByModel,
  WINDOW_MS,
} from '#storage';
import { describeError, type Logger } from '#observability';

const FLUSH_EVERY_MS = 1000;
/** How many slots are freed after an outage. Redis knows only of the earliest, and the others expire by themselves. */
const MAX_LEASES = 1000;
/** In a long outage, the users of an account beyond this many rows are summed, so that the backlog is bounded. */
const MAX_DAILY_ROWS = 20_000;

interface Batch {
  settlement: Settlement;
  /** The settlement's daily usage, by day and series. */
  daily: Map<string, DailyUsage>;
  since: number;
}

interface SentBatch extends Batch {
  serial: number;
  /** This is unset from a failed write until its retry. */
  write?: Promise<void>;
  reported?: boolean;
}

/** The usage of one account that is not yet written. */
interface Backlog {
  /** This was never sent, so more usage can be added to it. */
  unsent?: Batch;
  /** These may have been written, so a retry sends them unchanged, with the same serial. The oldest is first. */
  unconfirmed: SentBatch[];
}

/**
 * Writes usage to the store exactly once. While writes fail, usage is summed by
 * account and series, so the backlog does not grow with the number of requests.
 */
export class UsageWriter {
  private readonly writer = randomUUID();
  private serial = 0;
  private readonly backlogs = new Map<string, Backlog>();
  private readonly timer = setInterval(() => void this.flush(), FLUSH_EVERY_MS).unref();

  constructor(
    private readonly store: Store,
    private readonly logger: Logger,
  ) {
    store.watch(({ status }) => {
      if (status === 'up') void this.flush();
    });
  }

  /** Usage is `urgent` if a limit depends on it. Other usage waits for the next flush. Returns the write, if one began. */
  record(settlement: Settlement, urgent: boolean): Promise<void> | undefined {
    const backlog = this.backlogs.get(settlement.account) ?? { unconfirmed: [] };
    this.backlogs.set(settlement.account, backlog);
    backlog.unsent = add(backlog.unsent, settlement);
    return urgent ? this.sendUnsent(backlog) : undefined;
  }

  /** Tries once to write everything. */
  async flush(): Promise<void> {
    if (!this.store.connected) return;
    await Promise.all(
      [...this.backlogs.values()].map(async (backlog) => {
        if (hasFailures(backlog)) await this.writeAll(backlog);
        void this.sendUnsent(backlog);
        await Promise.all(backlog.unconfirmed.flatMap((batch) => batch.write ?? []));
      }),
    );
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    await this.flush();
    if (this.backlogs.size > 0)
      this.logger.error('usage could not be written to the store', { keys: this.backlogs.size });
  }

  private sendUnsent(backlog: Backlog): Promise<void> | undefined {
    if (!backlog.unsent || !this.store.connected || hasFailures(backlog)) return undefined;
    const batch: SentBatch = { ...backlog.unsent, serial: ++this.serial };
    backlog.unsent = undefined;
    backlog.unconfirmed.push(batch);
    return (batch.write = this.write(backlog, batch));
  }

  private async writeAll(backlog: Backlog): Promise<void> {
    await Promise.all(backlog.unconfirmed.map((batch) => (batch.write ??= this.write(backlog, batch))));
  }

  private write(backlog: Backlog, batch: SentBatch): Promise<void> {
    const { serial, since } = batch;
    const settlement = { ...batch.settlement, daily: [...batch.daily.values()] };
    const receipt = { writer: this.writer, serial, floor: backlog.unconfirmed[0]?.serial ?? serial };
    return this.store.meter.settle({ ...settlement, late: Date.now() - since > WINDOW_MS }, receipt).then(
      () => {
        backlog.unconfirmed.splice(backlog.unconfirmed.indexOf(batch), 1);
        if (!backlog.unsent && backlog.unconfirmed.length === 0) this.backlogs.delete(settlement.account);
      },
      (error: unknown) => {
        batch.write = undefined;
        if (error instanceof StoreUnavailableError || batch.reported) return;
        batch.reported = true;
        this.logger.error('the store refused a usage record', describeError(error));
      },
    );
  }
}

function hasFailures(backlog: Backlog): boolean {
  return backlog.unconfirmed.some((batch) => !batch.write);
}

function add(batch: Batch | undefined, later: Settlement): Batch {
  const daily = batch?.daily ?? new Map<string, DailyUsage>();
  for (const usage of later.daily ?? []) addDaily(daily, usage);
  if (!batch) return { settlement: later, daily, since: Date.now() };

  const earlier = batch.settlement;
  const leases = [...earlier.leases, ...later.leases].slice(0, MAX_LEASES);
  const usage = sumByModel([...earlier.usage, ...later.usage]);
  const modelTokens = new Map(earlier.modelTokens);
  for (const [model, tokens] of later.modelTokens ?? []) modelTokens.set(model, tokens + (modelTokens.get(model) ?? 0));
  return { settlement: { ...later, leases, usage, modelTokens: [...modelTokens] }, daily, since: batch.since };
}

function addDaily(sums: Map<string, DailyUsage>, usage: DailyUsage): void {
  const { day, series } = usage;
  const id = day + seriesName(series);
  const sum = sums.get(id);
  if (sum) addTotals(sum, usage);
  else if (sums.size < MAX_DAILY_ROWS || (series.user ?? OTHER_USERS) === OTHER_USERS) sums.set(id, { ...usage });
  else addDaily(sums, { ...usage, series: { ...series, user: OTHER_USERS } });
}
