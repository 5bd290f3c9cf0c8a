import { describe, expect, it } from 'vitest';
import type { Model, Reply } from '#simulator';
import { ask, gist, tally } from '../support/ask.js';
import { deploy, gatewayFor, held, TestGateway } from '../support/gateway.js';

const failure = (status: number, retryAfter?: string): Reply => ({
  error: { status, headers: retryAfter ? { 'retry-after': retryAfter } : {} },
});

describe('retries', () => {
  it.each([429, 500, 502, 503])('try another deployment after a %i, whatever its Retry-After', async (status) => {
    const [a, b] = [await deploy('a', failure(status, '3600')), await deploy('b')];
    const gateway = await gatewayFor([a.deployment, { ...b.deployment, priority: 1 }]);
    expect([gist(await ask(gateway)), gist(await ask(gateway, { stream: true }))]).toEqual(['b', 'b']);
    expect(await gateway.metric('telltale_attempts_total', { deployment: 'b', reason: 'retry', result: 'ok' })).toBe(2);
    expect(await gateway.metric('telltale_requests_total', { outcome: 'recovered' })).toBe(2);
  });

  it('back off, and wait as long as Retry-After asks', async () => {
    const times: number[] = [];
    const replies = [failure(503), failure(429, '1'), { content: 'a' }];
    const a = await deploy('a', () => replies[times.push(performance.now()) - 1]);
    expect(gist(await ask(await gatewayFor([a.deployment])))).toBe('a');
    expect(times[1] - times[0]).toBeGreaterThan(90);
    expect(times[2] - times[1]).toBeGreaterThan(990);
  });

  it('leave a long Retry-After to the client', async () => {
    const a = await deploy('a', failure(429, '120'));
    expect(await ask(await gatewayFor([a.deployment]))).toMatchObject({
      status: 429,
      headers: { 'retry-after': '120' },
    });
    expect(a.requests).toHaveLength(1);
  });

  it.each([
    { status: 400, model: {}, calls: 1, gives: 400 },
    { status: 500, model: {}, calls: 3, gives: 502 },
    { status: 503, model: { retries: 0 }, calls: 1, gives: 503 },
    { status: 500, model: { retries: 9, max_attempts: 2 }, calls: 2, gives: 502 },
  ])('make $calls calls after a $status under $model', async ({ status, model, calls, gives }) => {
    const a = await deploy('a', failure(status));
    expect((await ask(await gatewayFor([a.deployment], model))).status).toBe(gives);
    expect(a.requests).toHaveLength(calls);
  });

  it('stop when the client leaves', async () => {
    const a = await deploy('a', failure(429, '9'));
    const gateway = await gatewayFor([a.deployment]);
    const leaver = new AbortController();
    const left = ask(gateway, { signal: leaver.signal }).catch(() => 'left');
    await expect.poll(() => a.requests.length).toBe(1);
    leaver.abort();
    await left;
    await expect.poll(() => gateway.metric('telltale_requests_total', { outcome: 'cancelled' })).toBe(1);
    expect(a.requests).toHaveLength(1);
  });

  it('share a budget, so that 30 failures at once bring 10 repeats', async () => {
    const [firsts, repeats] = [held(failure(500)), held({ content: 'a' })];
    const a = await deploy('a', (_, { attempt }) => (attempt <= 30 ? firsts : repeats).model());
    const gateway = await gatewayFor([a.deployment]);
    const answers = Array.from({ length: 30 }, () => ask(gateway).then(gist));
    await expect.poll(() => a.requests.length).toBe(30);
    firsts.release();
    await expect.poll(() => gateway.metric('telltale_requests_total', { outcome: 'failed' })).toBe(20);
    repeats.release();
    expect(tally(await Promise.all(answers))).toEqual({ backend_error: 20, a: 10 });

    a.models['m'] = (_, { attempt }) => (attempt === 41 ? failure(500) : { content: 'again' });
    expect(gist(await ask(gateway))).toBe('again');
  });
});

describe('fallbacks', () => {
  /** The models `m`, `second` and `third`, each on a server of its own. */
  async function chain(settings: object, ...models: (Model | undefined)[]) {
    const servers = await Promise.all(['m', 'second', 'third'].map((name, at) => deploy(name, models[at])));
    const gateway = await TestGateway.start({
      models: servers.map(({ deployment }, at) => ({
        name: deployment.name,
        deployments: [deployment],
        ...(at === 0 && settings),
      })),
    });
    return async () => ({ got: gist(await ask(gateway)), calls: servers.map(({ requests }) => requests.length) });
  }
  const fallbacks = ['second', 'third'];
  const overflow = { error: { status: 400, message: "This model's maximum context length is 8 tokens." } };

  it.each([
    ['a failing model', { fallbacks }, [failure(500)], 'second', [2, 1, 0]],
    ['an empty model', { fallbacks }, [{}], 'second', [2, 1, 0]],
    ['in order', { fallbacks, retries: 0 }, [failure(500), failure(500)], 'third', [1, 1, 1]],
    ['within max_attempts', { fallbacks, max_attempts: 2 }, [failure(500), failure(500)], 'backend_error', [1, 1, 0]],
    ['not for a bad request', { fallbacks }, [failure(400)], 'backend_refused', [1, 0, 0]],
    ['for an overflow', { fallbacks }, [overflow], 'second', [1, 1, 0]],
    ['of its own for an overflow', { fallbacks, context_fallbacks: ['third'] }, [overflow], 'third', [1, 0, 1]],
    ['none for an overflow', { fallbacks, context_fallbacks: [] }, [overflow], 'context_length_exceeded', [1, 0, 0]],
  ])('%s', async (_, settings, models, got, calls) => {
    const run = await chain(settings, ...models);
    expect(await run()).toEqual({ got, calls });
  });

  it.each(['vllm', 'trtllm', 'llamacpp', 'sglang', 'openai'] as const)(
    "know %s's words for an overflow",
    async (server) => {
      const [small, large] = [await deploy('small', undefined, { server, contextLength: 8 }), await deploy('large')];
      const gateway = await TestGateway.start({
        models: [
          { name: 'm', context_fallbacks: ['large'], deployments: [{ ...small.deployment, adapter: server }] },
          { name: 'large', deployments: [large.deployment] },
        ],
      });
      expect(gist(await ask(gateway))).toBe('small');
      expect(gist(await ask(gateway, { prompt: 'word '.repeat(50), stream: true }))).toBe('large');
    },
  );
});
