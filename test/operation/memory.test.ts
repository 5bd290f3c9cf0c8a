import { readdirSync, readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { ask, gist, read, tally } from '../support/ask.js';
import { deploy, held } from '../support/gateway.js';
import { call, useReplicas } from '../support/replicas.js';

/** By the gateway's estimate it takes 5 MiB, so the limit allows three. */
const LARGE = 'x'.repeat(2 ** 20 - 20_000);
const keys = ['batch', 'other'].map((name) => ({ name, key: `sk-${name}` }));
const replicas = useReplicas();

async function start(server: object = {}, auth: object = {}) {
  const slow = held({ content: 'Seen.' });
  const a = await deploy('a', (_, { prompt }) => (prompt.length > 1000 ? slow.model() : { content: 'Hello.' }));
  const limits = { max_request_memory: '20MiB', max_body_bytes: '1MiB', max_json_values: 100, ...server };
  const [gateway, other] = await replicas({
    models: [{ name: 'm', deployments: [a.deployment] }],
    server: limits,
    auth,
  });
  const expectCounts = (served: number, waiting: number) =>
    expect
      .poll(async () => [a.requests.length, await gateway.metric('telltale_requests_waiting_for_memory')])
      .toEqual([served, waiting]);
  const expectNothingHeld = () => expect.poll(() => gateway.metric('telltale_request_memory_bytes')).toBe(0);
  return { a, gateway, other, release: slow.release, expectCounts, expectNothingHeld };
}

describe('with no memory for more large requests', () => {
  it('has them wait, serves a small one meanwhile, and then serves all, each key in turn', async () => {
    const { a, gateway, release, expectCounts, expectNothingHeld } = await start({}, { keys });
    const answers = Array.from({ length: 12 }, () => ask(gateway, { key: 'sk-batch', prompt: LARGE }));
    await expectCounts(3, 9);
    answers.push(ask(gateway, { key: 'sk-other', prompt: LARGE, user: 'other' }));
    await expectCounts(3, 10);
    expect(gist(await ask(gateway, { key: 'sk-batch' }))).toBe('Hello.');
    release();
    expect(tally((await Promise.all(answers)).map(gist))).toEqual({ 'Seen.': 13 });
    expect(a.requests.findIndex(({ body }) => body.user === 'other')).toBeLessThan(10);
    await expectNothingHeld();
  });

  it('refuses one that has waited too long, also if it comes in chunks', async () => {
    const { gateway, release, expectCounts, expectNothingHeld } = await start({
      memory_wait: '100ms',
    });
    const inChunks = async (content: string) => {
      const body = Readable.from([JSON.stringify({ model: 'm', messages: [{ role: 'user', content }] })]);
      return read(await fetch(`${gateway.url}/chat/completions`, { method: 'POST', body, duplex: 'half' }));
    };
    const answers = [inChunks(LARGE), inChunks(LARGE), ask(gateway, { prompt: LARGE })];
    await expectCounts(3, 0);
    for (const late of [await ask(gateway, { prompt: LARGE }), await inChunks(LARGE)]) {
      expect(late).toMatchObject({ status: 503, code: 'overloaded', headers: { 'retry-after': '1' } });
    }
    expect(gist(await inChunks('Hi'))).toBe('Hello.');
    release();
    expect(tally((await Promise.all(answers)).map(gist))).toEqual({ 'Seen.': 3 });
    await expectNothingHeld();
  });

  it('does not count it as a failure when a client leaves while it waits', async () => {
    const { gateway, release, expectCounts } = await start({ max_request_memory: '1MiB' });
    const answer = ask(gateway, { prompt: LARGE });
    await expectCounts(1, 0);
    const leaving = new AbortController();
    const left = fetch(`${gateway.url}/chat/completions`, { method: 'POST', body: '{}', signal: leaving.signal });
    await expectCounts(1, 1);
    leaving.abort();
    await expect(left).rejects.toThrow(/abort/i);
    await expectCounts(1, 0);
    release();
    await answer;
    expect((await call(gateway, '/usage')).body.data).toMatchObject([{ requests: 2, failed: 0 }]);
    expect(await gateway.metric('telltale_requests_total', { outcome: 'cancelled' })).toBe(1);
  });

  it('counts the stored turns that a small request names', async () => {
    const { a, gateway, other, release, expectCounts, expectNothingHeld } = await start();
    const script = a.models['m'];
    a.models['m'] = { content: 'Seen.' };
    const { id } = (await call(other, '/v1/responses', { model: 'm', input: LARGE })).body;
    a.models['m'] = script;
    const turn = { model: 'm', input: 'And?', previous_response_id: id };
    const answers = Array.from({ length: 6 }, () => call(gateway, '/v1/responses', turn));
    await expectCounts(1 + 1, 5);
    release();
    expect((await Promise.all(answers)).map(({ status }) => status)).toEqual(Array(6).fill(200));

    const second = (await call(gateway, '/v1/responses', { ...turn, input: LARGE })).body;
    const third = await call(gateway, '/v1/responses', { ...turn, input: LARGE, previous_response_id: second.id });
    expect(third).toMatchObject({ status: 413, body: { error: { code: 'request_too_large' } } });
    await expectNothingHeld();
  });
});

it('serves requests that are each over the limit, one at a time', async () => {
  const { gateway, release, expectCounts } = await start({ max_request_memory: '1MiB' });
  const answers = [0, 1].map(() => ask(gateway, { prompt: LARGE }));
  await expectCounts(1, 1);
  release();
  expect((await Promise.all(answers)).map(gist)).toEqual(['Seen.', 'Seen.']);
});

// V8 puts such a function in the old generation, where it keeps its whole request alive until a full collection.
it('is compiled so that no stage assigns a function to its own property', () => {
  const files = readdirSync('dist/libs/engine/src', { recursive: true, encoding: 'utf8' }).filter((file) =>
    /^(?:repair|parsing)\/.*\.js$/.test(file),
  );
  const assigning = files.filter((file) =>
    /this\.\w+ = \([^()]*\) =>/.test(readFileSync(`dist/libs/engine/src/${file}`, 'utf8')),
  );
  expect(files).toContain('repair/text-stage.js');
  expect(assigning).toEqual([]);
});
