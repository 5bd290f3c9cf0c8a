import { describe, expect, test } from 'vitest';
import { healthy } from '#simulator';
import { chat } from '../support/ask.js';
import { backend, setUp, TestGateway } from '../support/gateway.js';
import { ANSWER, MANNERS, messages } from '../support/samples.js';

describe.each(MANNERS)('$manner', ({ stream }) => {
  const thinker = { model: 'qwen3.5-long-thinker', max_tokens: 100, stream };

  test('an empty reply is asked for again', async () => {
    const { openai, gateway } = await setUp();
    const reply = await chat(openai, { model: 'qwen3-empty-once', stream });

    expect(reply).toMatchObject({ content: ANSWER, findings: ['empty_reply retried'], attempts: 2 });
    expect(await gateway.metric('telltale_requests_total', { outcome: 'recovered' })).toBe(1);
    expect(gateway.logs).toContainEqual(expect.objectContaining({ level: 'warn', kind: 'empty_reply' }));
  });

  test('a reply that stays empty is a 502 that clients do not repeat', async () => {
    const { gateway, simulator } = await setUp();
    const response = await gateway.post('/v1/chat/completions', { model: 'qwen3-empty-always', messages, stream });

    expect([response.status, response.headers.get('x-should-retry')]).toEqual([502, 'false']);
    expect(await response.json()).toMatchObject({
      error: { code: 'empty_reply' },
      telltale: { findings: [{ action: 'retried' }, { action: 'failed' }], attempts: 2 },
    });
    expect(simulator.requests).toHaveLength(2);
    expect(await gateway.metric('telltale_empty_replies_total', { outcome: 'failed' })).toBe(2);
  });

  test('on_failure: pass delivers it, flagged', async () => {
    const { openai, gateway } = await setUp({ model: { recovery: { attempts: 0, on_failure: 'pass' } } });
    const reply = await chat(openai, { model: 'qwen3-empty-always', stream });

    expect(reply).toMatchObject({ content: '', finish: 'stop', findings: ['empty_reply flagged'] });
    expect(await gateway.metric('telltale_empty_replies_total', { outcome: 'delivered' })).toBe(1);
  });

  test('another deployment comes first, and then the fallback', async () => {
    const [first, second] = await Promise.all([1, 2].map(() => backend({ models: { big: {}, small: healthy } })));
    const deployments = [first!, second!].map(({ url }) => ({ adapter: 'openai', url }));
    const gateway = await TestGateway.start({
      models: [
        { name: 'big', fallbacks: ['small'], deployments },
        { name: 'small', deployments },
      ],
    });

    expect(await chat(gateway.openai(), { model: 'big', stream })).toMatchObject({ content: ANSWER, attempts: 3 });
    expect([first!, second!].map(({ requests }) => requests[0]?.body.model)).toEqual(['big', 'big']);
  });

  test.each([
    ['auto', {}, ANSWER],
    ['auto', { chat_template_kwargs: { enable_thinking: true } }, ''],
    ['always', { chat_template_kwargs: { enable_thinking: true } }, ANSWER],
    ['never', {}, ''],
  ])('thinking_off: %s, with %j', async (thinking_off, asked, content) => {
    const { openai } = await setUp({ model: { recovery: { thinking_off } } });
    expect(await chat(openai, { ...thinker, ...asked })).toMatchObject({
      content,
      finish: content ? 'stop' : 'length',
    });
  });

  test('observe reports and counts, but changes and repeats nothing', async () => {
    const { openai, gateway, simulator } = await setUp({ model: { mode: 'observe' } });

    expect(await chat(openai, { model: 'qwen3-doubled-closer', stream })).toMatchObject({
      content: expect.stringContaining(`</think>\n\n${ANSWER}`),
      findings: ['stray_marker flagged'],
    });
    expect(await chat(openai, thinker)).toMatchObject({ content: '', findings: ['reasoning_exhausted flagged'] });
    expect(simulator.requests).toHaveLength(2);
    expect(await gateway.metric('telltale_empty_replies_total', { outcome: 'delivered' })).toBe(1);
  });

  test('a stream that breaks during reasoning is continued by the next attempt', async () => {
    const { openai } = await setUp();
    const reply = await chat(openai, { model: 'qwen3-broken-once', stream });
    expect(reply).toMatchObject({ content: ANSWER, findings: ['stream_broken retried'] });
  });

  test("a server's 4xx keeps its status and message, and is not repeated", async () => {
    const { openai, simulator } = await setUp({
      models: { qwen3: { error: { status: 422, message: 'No, thanks.' } } },
    });

    await expect(chat(openai, { model: 'qwen3', stream })).rejects.toMatchObject({
      status: 422,
      error: { message: 'No, thanks.' },
    });
    expect(simulator.requests).toHaveLength(1);
  });
});

test.each(['eof', 'reset', 'error'] as const)(
  'an answer that always ends in %s is an error, never a stop',
  async (ending) => {
    const { openai, simulator } = await setUp({ models: { qwen3: { content: 'Half an ans', ending } } });

    await expect(chat(openai, { model: 'qwen3', stream: true })).rejects.toMatchObject({ code: 'stream_broken' });
    expect(simulator.requests).toHaveLength(2);
  },
);
