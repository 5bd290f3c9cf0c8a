import { expect, it, onTestFinished } from 'vitest';
import { ask, gist, tally } from '../support/ask.js';
import type { GatewayClient } from '../support/client.js';
import { deploy, gatewayFor } from '../support/gateway.js';
import { RedisServer } from '../support/redis.js';
import { call, newKey, TEN_TOKENS } from '../support/replicas.js';
import { MASTER, messages } from '../support/samples.js';

async function start(maxmemory: string, responses: object = {}) {
  const redis = await RedisServer.start(() => [`maxmemory ${maxmemory}`]);
  onTestFinished(() => redis.stop());
  const { deployment } = await deploy('a', TEN_TOKENS);
  const settings = { redis: { url: redis.url }, auth: { master_key: MASTER }, responses };
  return { redis, replicas: await Promise.all([0, 1].map(() => gatewayFor([deployment], {}, settings))) };
}

it.each([
  { cap: "a key's cap", maxmemory: '0', responses: { max_key_bytes: '2MiB' } },
  { cap: 'the cap on all', maxmemory: '0', responses: { max_memory_bytes: '2MiB' } },
  { cap: "Redis's own limit", maxmemory: '10mb', responses: {} },
])("keeps one key's responses within $cap, at no other key's cost", async ({ maxmemory, responses }) => {
  const { replicas } = await start(maxmemory, responses);
  const [a, b] = replicas;
  const [greedy, modest] = [await newKey(a), await newKey(a, { rpm_limit: 9 })];
  const store = async (at: number, key: string, input: string) =>
    (await call(replicas[at % 2], '/v1/responses', { model: 'm', input }, key)).body.id;
  const statusOf = async (id: string, key: string) => (await call(b, `/v1/responses/${id}`, undefined, key)).status;

  const small = await store(0, modest, 'Hi');
  const large = [];
  for (let at = 0; at < 30; at++) large.push(await store(at, greedy, 'x'.repeat(400_000)));
  expect([await statusOf(large[0], greedy), await statusOf(large[29], greedy), await statusOf(small, modest)]).toEqual([
    404, 200, 200,
  ]);
  expect(gist(await ask(b, { key: await newKey(a, { rpm_limit: 9 }) }))).toBe('Oslo.');
  expect(a.logs.filter(({ status }) => status === 'refusing')).toEqual([]);
});

it('holds a budget while Redis refuses writes, and sees when it takes them again', async () => {
  const { redis, replicas } = await start('0');
  const [gateway] = replicas;
  await call(gateway, '/team/new', { team_id: 'search', token_budget: 80 });
  const keys = [
    await newKey(gateway, { token_budget: 50, team_id: 'search' }),
    await newKey(gateway, { team_id: 'search' }),
  ];
  await ask(gateway, { key: keys[0] });
  await redis.command('CONFIG', 'SET', 'maxmemory', 1);

  for (const [key, served] of [
    [keys[0], 4],
    [keys[1], 3],
  ] as const) {
    const results = [];
    while (results.length < 10) {
      await call(gateway, '/v1/models', undefined, key);
      results.push(gist(await ask(gateway, { key })));
    }
    expect(tally(results)).toEqual({ 'Oslo.': served, budget_exceeded: 10 - served });
  }
  expect(await gateway.metric('telltale_redis_up')).toBe(0);

  await redis.command('CONFIG', 'SET', 'maxmemory', 0);
  await expect.poll(() => gateway.metric('telltale_redis_up')).toBe(1);
  expect((await call(gateway, '/team/info?team_id=search')).body.team_info.tokens_used).toBe(80);
});

async function overview(gateway: GatewayClient) {
  const { scope, countedSince, buckets } = (await call(gateway, '/ui/state')).body;
  return { scope, countedSince, requests: buckets.reduce((sum, { requests }) => sum + requests, 0) };
}

const send = async (gateway: GatewayClient) =>
  (await call(gateway, '/v1/chat/completions', { model: 'm', messages })).status;

it("shows a replica's own counts and records while Redis is nearly full, says so, and loses no count", async () => {
  const {
    redis,
    replicas: [a, b],
  } = await start('0');
  await send(b);
  await expect.poll(() => overview(a)).toMatchObject({ scope: 'all', requests: 1 });

  await redis.command('SETRANGE', 'ballast', 8 * 2 ** 20, 'x');
  const full = Number(/used_memory:(\d+)/.exec(String(await redis.command('INFO', 'memory')))[1]);
  await redis.command('CONFIG', 'SET', 'maxmemory', Math.round(full / 0.9));
  await expect.poll(() => overview(a)).toMatchObject({ scope: 'full', requests: 0 });
  expect([await send(a), await send(a)]).toEqual([200, 200]);
  expect(await overview(a)).toMatchObject({ scope: 'full', requests: 2 });
  expect((await call(b, '/requests')).body.complete).toBe(false);

  await redis.command('DEL', 'ballast');
  await expect.poll(() => overview(b)).toMatchObject({ scope: 'all', requests: 3 });
  expect((await call(b, '/requests')).body.complete).toBe(true);
});

it('counts anew, and says since when, once Redis has lost its data', async () => {
  const {
    redis,
    replicas: [a, b],
  } = await start('0');
  await send(a);
  const before = await overview(a);
  const counted = Date.now();
  expect(before).toMatchObject({ scope: 'all', requests: 1 });
  expect([await overview(b), await overview(a)]).toEqual([before, before]);

  await redis.command('FLUSHALL');
  const after = await overview(b);
  expect(after).toMatchObject({ scope: 'all', requests: 0 });
  expect(after.countedSince).toBeGreaterThanOrEqual(counted);
});
