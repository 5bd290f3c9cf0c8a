import { once } from 'node:events';
import { describe, expect, it } from 'vitest';
import { ask, askInTurn, gist, manage, read, send, tally } from '../support/ask.js';
import { KEY, Load, startFleet } from '../support/fleet.js';
import { deploy, held } from '../support/gateway.js';
import { MASTER } from '../support/samples.js';

const ANSWER = 'The whole of a right answer.';
const GOOD = { content: ANSWER, pace: 2, usage: { prompt_tokens: 2, completion_tokens: 8 } };

describe('two gateway processes with one Redis', () => {
  it('hold one exact limit between them', async () => {
    const a = await deploy('a', GOOD);
    const { replicas, redis, expectNoLeak } = await startFleet({ deployments: [a.deployment] });
    const generate = async (limits: object) => (await manage(replicas[0], MASTER, 'generate', limits)).key as string;
    const burst = (count: number, key: string) =>
      Array.from({ length: count }, (_, at) => ask(replicas[at % 2], { key }).then(gist));

    const key = await generate({ rpm_limit: 37 });
    expect(tally(await Promise.all(burst(100, key)))).toEqual({ [ANSWER]: 37, rate_limit_exceeded: 63 });
    await expect.poll(async () => (await manage(replicas[1], key, 'info')).info.tokens_used).toBe(370);
    await manage(replicas[1], MASTER, 'block', { key });
    expect(gist(await ask(replicas[0], { key }))).toBe('key_blocked');

    const slow = held(GOOD);
    a.models['m'] = slow.model;
    const ended: string[] = [];
    const parallel = burst(20, await generate({ max_parallel_requests: 5 })).map(async (one) => ended.push(await one));
    await expect.poll(() => [ended.length, a.requests.length - 37]).toEqual([15, 5]);
    slow.release();
    await Promise.all(parallel);
    expect(tally(ended)).toEqual({ [ANSWER]: 5, rate_limit_exceeded: 15 });

    const names = (await redis.command('keys', '*')) as string[];
    const stored = await Promise.all(names.map((name) => redis.command('hgetall', name).catch(() => 'not a hash')));
    expect(JSON.stringify(stored)).toContain(key.slice(-4));
    expect(JSON.stringify([names, stored])).not.toContain(key);
    await expectNoLeak();
  });

  it('never refuse a client that asks one thing at a time, with a parallel limit of one', async () => {
    const { replicas, expectNoLeak } = await startFleet({ deployments: [(await deploy('a')).deployment] });
    const { key } = await manage(replicas[0], MASTER, 'generate', { max_parallel_requests: 1 });
    const results = [];
    for (let at = 0; at < 200; at++) results.push(gist(await ask(replicas[at % 2], { key, stream: at % 4 < 2 })));
    expect(tally(results)).toEqual({ a: 200 });
    await expectNoLeak();
  });

  it('go on while Redis is killed or hangs, let no stranger in, and count every request once', async () => {
    const { replicas, redis, expectNoLeak } = await startFleet({ deployments: [(await deploy('a', GOOD)).deployment] });
    const generate = async (limits: object) => (await manage(replicas[0], MASTER, 'generate', limits)).key as string;
    const expectRedisUp = async (up: number) => {
      for (const replica of replicas) await expect.poll(() => replica.metric('telltale_redis_up')).toBe(up);
    };
    const [key, limited] = [await generate({ max_parallel_requests: 100 }), await generate({ rpm_limit: 2 })];
    const loads = [new Load(replicas), new Load(replicas, { key })];
    const goOn = () => Promise.all(loads.map((load) => load.more(24)));
    await goOn();

    await redis.kill();
    await expectRedisUp(0);
    await goOn();
    expect(await askInTurn(replicas[0], 3, { key: limited })).toEqual([ANSWER, ANSWER, 'rate_limit_exceeded']);
    for (const unseen of ['sk-stranger', limited]) {
      expect(await ask(replicas[1], { key: unseen })).toMatchObject({ status: 503, code: 'store_unavailable' });
    }
    await redis.revive();
    await expectRedisUp(1);
    await goOn();

    redis.freeze();
    await expectRedisUp(0);
    await goOn();
    redis.thaw();
    await expectRedisUp(1);
    await goOn();

    for (const [at, load] of loads.entries()) {
      expect(await load.stop()).toEqual({ [ANSWER]: load.results.length });
      const used = async () => (await manage(replicas[1], [KEY, key][at], 'info')).info.tokens_used;
      await expect.poll(used).toBe(load.results.length * 10);
    }
    expect(gist(await ask(replicas[1], { key: 'sk-stranger' }))).toBe('invalid_api_key');
    await expectNoLeak();
  });

  it('route around a backend that turns to empty replies, one that hangs and one that is killed', async () => {
    const [empty, hung, killed, sound] = await Promise.all(
      ['empty', 'hung', 'killed', 'sound'].map((name) => deploy(name, GOOD)),
    );
    const { replicas, expectNoLeak } = await startFleet({
      deployments: [empty, hung, killed, sound].map(({ deployment }) => deployment),
      timeouts: { first_token: '2s' },
      health: { failures: 2, rest: '1h' },
    });
    const survive = async (deployment: string, question: object, fault: () => unknown) => {
      const load = new Load(replicas, question);
      await load.more(16);
      await fault();
      for (const replica of replicas) {
        await expect
          .poll(() => replica.metric('telltale_deployment_endpoints', { deployment, state: 'resting' }))
          .toBe(1);
      }
      await load.more(16, ANSWER);
      return Object.keys(await load.stop());
    };

    expect(await survive('empty', {}, () => (empty.models['m'] = {}))).toEqual([ANSWER]);
    expect(await survive('hung', { stream: true }, () => (hung.models['m'] = { hang: true }))).toEqual([ANSWER]);
    const killMidStream = async () => {
      killed.requests.length = 0;
      killed.models['m'] = { content: 'The whole of', ending: 'hang' };
      await expect.poll(() => killed.requests.some(({ sent }) => sent > 0)).toBe(true);
      await killed.close();
    };
    expect(await survive('killed', { stream: true }, killMidStream)).toEqual([ANSWER, 'stream_broken']);
    await expectNoLeak();
  });

  it('lose no request to a reload or to SIGTERM', async () => {
    const [a, b] = [await deploy('a', GOOD), await deploy('b', { ...GOOD, content: 'From the new config.' })];
    const { replicas, rewrite, expectNoLeak } = await startFleet({
      deployments: [{ ...a.deployment, max_in_flight: 2 }],
    });
    const [staying, leaving] = replicas;
    const load = new Load(replicas);
    for (let round = 0; round < 3; round++) {
      await load.more(16);
      for (const { child } of replicas) child.kill('SIGHUP');
    }
    rewrite({ deployments: [b.deployment] });
    await load.more(32, 'From the new config.');

    // As a load balancer does, it sends some more before it acts on what the probe says.
    const exit = once(leaving.child, 'exit');
    leaving.child.kill('SIGTERM');
    await expect.poll(async () => (await fetch(`${leaving.origin}/readyz`)).status).toBe(503);
    await load.more(16);
    load.targets = [staying];
    await exit;
    await load.more(16);

    expect(Object.keys(await load.stop())).toEqual([ANSWER, 'From the new config.']);
    await expectNoLeak();
  });

  it('pass a reply larger than their heap to a slow reader, and let go of clients that leave', async () => {
    const [piece, pieces] = ['0123456789abcde '.repeat(2048), 3072];
    const a = await deploy('a', { deltas: Array.from({ length: pieces }, () => ({ content: piece })) });
    const { replicas, expectNoLeak } = await startFleet(
      { deployments: [a.deployment] },
      { NODE_OPTIONS: '--max-old-space-size=80' },
    );
    const responses = [];
    for (const replica of replicas) responses.push(await send(replica, { key: KEY, stream: true }));

    // The backend is held up after little more than the sockets' buffers.
    let before = -1;
    await expect
      .poll(() => before === (before = a.requests[0].sent + a.requests[1].sent), { interval: 300 })
      .toBe(true);
    for (const { sent } of a.requests) expect(sent).toBeLessThan((piece.length * pieces) / 2);

    await responses[1].body?.cancel();
    await expect.poll(() => a.requests[1].hungUp).toBe(true);
    const { code, text } = await read(responses[0]);
    expect([code, text === piece.repeat(pieces)]).toEqual([undefined, true]);
    await expectNoLeak();
  });
});
