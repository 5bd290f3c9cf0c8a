import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { tally } from '../support/ask.js';
import { writeConfig } from '../support/process.js';
import { RedisServer } from '../support/redis.js';
import { call } from '../support/replicas.js';
import { MASTER } from '../support/samples.js';
import { Backend, Replica } from './parts.js';
import { attempt, KIND_NAMES } from './traffic.js';

const SEED = Number(process.env['CHAOS_SEED'] ?? randomInt(2 ** 31));
const SECONDS = Number(process.env['CHAOS_SECONDS'] ?? 180);
const CLIENTS = 10;

/** These come before a request is admitted, so they are not in its key's usage. */
const REFUSALS = ['store_unavailable', 'shutting_down'];
const FAILURES = ['backend_unreachable', 'backend_timeout', 'stream_broken', 'queue_timeout'];

const drawn = <Value>(stream: number, arbitrary: fc.Arbitrary<Value>, count: number): Value[] =>
  fc.sample(fc.noBias(arbitrary), { seed: SEED + stream, numRuns: count });

it(
  `serves every request rightly or fails it clearly, with seed ${SEED}`,
  { timeout: (SECONDS + 180) * 1000 },
  async () => {
    const redis = await RedisServer.durable();
    onTestFinished(() => redis.stop());
    const backends = await Promise.all([0, 1, 2].map(() => new Backend().start()));
    const deployments = backends.map(({ url }) => ({ adapter: 'vllm', url, max_in_flight: 2 }));
    const config = writeConfig({
      models: [
        {
          name: 'm',
          family: 'qwen3',
          prompt_opens_reasoning: false,
          deployments,
          health: { overdue: '1s', rest: '1s' },
          timeouts: { idle: '4s' },
        },
      ],
      redis: { url: redis.url },
      auth: { master_key: MASTER, teams: [{ name: 'shared', max_parallel_requests: 1000, rpm: 1e6 }] },
    });
    const lives = await Promise.all(['r0', 'r1'].map((name) => Replica.start(name, config)));
    const serving = new Set(lives);
    const endsAt = performance.now() + SECONDS * 1000;
    const [faults, wrong]: string[][] = [[], []];

    async function client(number: number): Promise<void> {
      const request = fc.record({
        kind: fc.constantFrom(...KIND_NAMES),
        stream: fc.boolean(),
        replica: fc.nat(99),
        key: fc.nat(1),
      });
      for (const [at, { kind, stream, replica: pick, key }] of drawn(number, request, SECONDS * 10).entries()) {
        if (performance.now() > endsAt) return;
        const replica = [...serving][pick % serving.size];
        const ending = await attempt(kind, replica.gateway, replica.keys[key], `q${number}x${at}`, stream).catch(
          (error: Error) => {
            // A killed replica cannot send an error, but its client sees the connection break.
            if (replica.written === undefined || error.name === 'AssertionError')
              wrong.push(`${kind}: ${error.message}`);
            return { result: 'disconnected' };
          },
        );
        replica.endings.push(ending);
        await sleep(100);
      }
    }

    async function freeze({ child }: Pick<Backend, 'child'>, ms: number): Promise<void> {
      child.kill('SIGSTOP');
      await sleep(ms);
      child.kill('SIGCONT');
    }

    async function replace(pick: number, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
      const replica = [...serving][pick % 2];
      // A load balancer learns of a rollout beforehand, and of a crash only afterwards.
      if (signal === 'SIGTERM') serving.delete(replica);
      await replica.stop(signal);
      serving.delete(replica);
      lives.push(await Replica.start(`r${lives.length}`, config));
      serving.add(lives.at(-1)!);
    }

    type Faults = Record<string, (pick: number, ms: number) => Promise<unknown>>;
    const ofBackends: Faults = {
      'backend frozen': (pick, ms) => freeze(backends[pick % 3], 2 * ms),
      async 'backend killed'(pick, ms) {
        const backend = backends[pick % 3];
        backend.child.kill('SIGKILL');
        await Promise.all([once(backend.child, 'exit'), sleep(ms)]);
        await backend.start();
      },
      async 'all backends killed'() {
        await Promise.all(backends.map((_, pick) => ofBackends['backend killed'](pick, 0)));
      },
    };
    const ofTheRest: Faults = {
      async 'Redis killed'(_, ms) {
        await redis.kill();
        await sleep(ms);
        await redis.revive();
      },
      async 'Redis frozen'(_, ms) {
        redis.freeze();
        await sleep(ms);
        redis.thaw();
      },
      'replica frozen': (pick, ms) => freeze([...serving][pick % 2].gateway, ms),
      'replica killed': (pick) => replace(pick, 'SIGKILL'),
      'replica restarted': (pick) => replace(pick, 'SIGTERM'),
    };

    /** In rounds, so that a run has every fault. */
    async function inflict(stream: number, table: Faults): Promise<void> {
      const names = Object.keys(table);
      const order = drawn(stream, fc.shuffledSubarray(names, { minLength: names.length }), SECONDS).flat();
      const sizes = drawn(stream, fc.tuple(fc.nat(99), fc.integer({ min: 1500, max: 4000 })), order.length);
      for (const [at, name] of order.entries()) {
        await sleep(3000);
        if (performance.now() > endsAt) return;
        faults.push(name);
        await table[name](...sizes[at]);
      }
    }

    await Promise.all([
      inflict(-1, ofBackends),
      inflict(-2, ofTheRest),
      ...Array.from({ length: CLIENTS }, (_, at) => client(at)),
    ]);
    const results = tally(lives.flatMap(({ endings }) => endings.map(({ result }) => result)));
    console.log({ seed: SEED, faults: tally(faults), results, wrong: wrong.length });
    expect(wrong).toEqual([]);
    expect(['right', 'left', 'disconnected', ...REFUSALS, ...FAILURES]).toEqual(
      expect.arrayContaining(Object.keys(results)),
    );
    await expectUsageToAddUp(lives, [...serving]);
  },
);

async function expectUsageToAddUp(lives: Replica[], serving: Replica[]): Promise<void> {
  for (const replica of serving) {
    for (const held of ['requests_in_flight', 'deployment_in_flight', 'request_memory_bytes']) {
      await expect.poll(() => replica.gateway.metric(`telltale_${held}`)).toBe(0);
    }
    await replica.writeUsage();
  }
  const { gateway } = serving[0];
  const { data } = (await call(gateway, '/usage?group_by=key,team')).body;
  const sum = (rows: Record<string, number>[], ...fields: string[]) =>
    rows.flatMap((row) => fields.map((field) => row[field] ?? 0)).reduce((a, b) => a + b, 0);
  const tokensOf = (rows: Record<string, number>[]) => sum(rows, 'prompt_tokens', 'completion_tokens');

  const accounts = [];
  for (const replica of lives) {
    const { name, endings, written } = replica;
    const rows = data.filter(({ key }) => key.startsWith(`${name} `));
    const count = (results: string[]) => endings.filter(({ result }) => results.includes(result)).length;
    const [admitted, counted] = [endings.length - count(REFUSALS), sum(rows, 'requests')];
    accounts.push({ name, killed: written !== undefined, admitted, counted });
    // A killed replica loses what it had not yet written, and nothing else.
    expect.soft(counted, name).toBeGreaterThanOrEqual(written ?? admitted);
    expect.soft(counted, name).toBeLessThanOrEqual(admitted);
    // A request that was left may have failed at the same moment.
    expect.soft(sum(rows, 'failed'), name).toBeLessThanOrEqual(count([...FAILURES, 'left', 'disconnected']));
    if (written !== undefined) continue;
    expect.soft(sum(rows, 'failed'), name).toBeGreaterThanOrEqual(count(FAILURES));
    expect.soft(tokensOf(rows), name).toBeGreaterThanOrEqual(sum(endings, 'tokens'));
  }
  console.table(accounts);
  for (const { name, gateway: own } of serving) {
    const rows = data.filter(({ key }) => key.startsWith(`${name} `));
    expect.soft(tokensOf(rows), name).toBe(await own.metric('telltale_tokens_total').catch(() => 0));
  }
  const { team_info } = (await call(gateway, '/team/info?team_id=shared')).body;
  expect(team_info.tokens_used).toBe(tokensOf(data.filter(({ team }) => team === 'shared')));
}
