import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SERVER_NAMES } from '#simulator';
import { chat } from '../support/ask.js';
import { setUp } from '../support/gateway.js';
import { ANSWER, MANNERS, messages, THOUGHT, tools, WEATHER_CALL } from '../support/samples.js';

describe.each(MANNERS)('a healthy reply, $manner', ({ stream }) => {
  test.each(SERVER_NAMES)('passes from %s with no finding', async (server) => {
    const { openai, gateway } = await setUp({ server });
    for (const model of ['qwen3-healthy', 'gpt-oss-healthy']) {
      const answered = await chat(openai, { model, stream });
      expect(answered).toMatchObject({ content: ANSWER, finish: 'stop', findings: [] });
      expect(answered.reasoning).toBe(THOUGHT);
      expect(answered.usage?.completion_tokens).toBeGreaterThan(0);
      expect(await chat(openai, { model, tools, stream })).toMatchObject({ calls: [WEATHER_CALL], findings: [] });
    }
    expect(await gateway.metric('telltale_requests_total', { outcome: 'clean' })).toBe(4);
  });

  test('keeps its bytes, however it is cut and whatever markers it speaks of', async () => {
    const { openai, simulator } = await setUp({ models: { qwen3: {} } });
    const piece = fc.oneof(
      fc.string({ unit: 'grapheme' }),
      fc.constantFrom(
        '</think>',
        '<think>',
        '<|im_end|>',
        '<',
        '\n\n',
        '    ',
        '`<tool_call>`',
        '\r\n',
        'data: [DONE]',
      ),
    );
    const property = fc.asyncProperty(fc.array(piece), fc.integer({ min: 1, max: 9 }), async (pieces, cut) => {
      const content = `So ${pieces.join('')}.`;
      simulator.models['qwen3'] = { reasoning: 'Hm.', content, cut };
      expect(await chat(openai, { model: 'qwen3', tools, stream })).toMatchObject({ content, findings: [] });
    });
    await fc.assert(property, { numRuns: 40 });
  });

  test('carries images, formats and unknown fields to the server, and unknown fields back', async () => {
    const models = { qwen3: { content: '{"a":1}', extra: { kv_hits: 3 } } };
    const { gateway, simulator } = await setUp({ models, deployment: { extra_body: { top_k: 20, min_p: 0.1 } } });
    const request = {
      messages: [{ role: 'user', content: [{ type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } }] }],
      response_format: { type: 'json_schema', json_schema: { name: 'a', schema: { type: 'object' } } },
      top_k: 5,
      novel: { field: [1] },
    };
    const response = await gateway.post('/v1/chat/completions', { model: 'qwen3', stream, ...request });

    expect(await response.text()).toContain('"kv_hits":3');
    expect(response.headers.get('x-request-id')).toMatch(/^\w{32}$/);
    expect(response.headers.has('x-telltale-findings')).toBe(false);
    expect(simulator.requests[0]?.body).toMatchObject({ ...request, min_p: 0.1 });
  });
});

test('clients use the configured name, and the server its own', async () => {
  const { openai, simulator } = await setUp({ models: { 'Qwen/Qwen3-8B': {} }, deployment: { model: 'qwen3-llm' } });
  simulator.models['qwen3-llm'] = { content: 'Hi.' };

  expect((await openai.models.list()).data).toMatchObject([{ id: 'Qwen/Qwen3-8B', object: 'model' }]);
  expect(await openai.models.retrieve('Qwen/Qwen3-8B')).toMatchObject({ id: 'Qwen/Qwen3-8B' });
  const { model, choices } = await openai.chat.completions.create({ model: 'Qwen/Qwen3-8B', messages });
  expect([model, choices[0]?.message.content]).toEqual(['Qwen/Qwen3-8B', 'Hi.']);
});

test('a served name that the server does not list is warned of, with the names that it does', async () => {
  const { gateway } = await setUp({ models: { qwen3: {} }, deployment: { model: 'qwen-3' } });
  await expect
    .poll(() => gateway.logs.find(({ level }) => level === 'warn'), { timeout: 30_000 })
    .toMatchObject({ served: 'qwen-3', listed: ['qwen3'] });
});

/** A model whose prompt opens the reasoning block. */
const THINKER = 'deepseek-r1';

test('once a server has sent a reasoning field, its content is the answer', async () => {
  const replies = [{ reasoning: 'Hm.', content: 'Green.' }, { content: 'Blue.' }];
  const { openai } = await setUp({ server: 'sglang', models: { [THINKER]: replies } });
  await openai.chat.completions.create({ model: THINKER, messages });

  const { choices, telltale } = await openai.chat.completions.create({ model: THINKER, messages });
  expect(choices[0].message.content).toBe('Blue.');
  expect([choices[0].message.reasoning_content, telltale]).toEqual([undefined, undefined]);
});

test('a block in content, which a user can ask for, teaches nothing about the server', async () => {
  const replies = [{ content: '<think>Hm.</think>Green.' }, { content: 'Hm.</think>Blue.' }];
  const { openai } = await setUp({ server: 'sglang', models: { [THINKER]: replies } });
  await openai.chat.completions.create({ model: THINKER, messages });

  const { choices } = await openai.chat.completions.create({ model: THINKER, messages });
  expect(choices[0].message).toMatchObject({ reasoning_content: 'Hm.', content: 'Blue.' });
});

test('no character of an answer can end a line of the stream', async () => {
  const content = 'a\u0085b\u2028c\u2029d';
  const { gateway } = await setUp({ models: { llama3: { content } } });
  const stream = await (await gateway.post('/v1/chat/completions', { model: 'llama3', messages, stream: true })).text();

  const lines = stream.split(/[\n\u0085\u2028\u2029]/).filter((line) => line.startsWith('data: {'));
  expect(lines.map((line) => JSON.parse(line.slice(6)).choices[0].delta.content ?? '').join('')).toBe(content);
});

test.each([
  ['chat/completions', { messages, tools }],
  ['responses', { input: 'Hi', tools: [{ type: 'function', ...tools[0].function }] }],
  ['messages', { messages, max_tokens: 99, tools: [{ name: WEATHER_CALL.name, input_schema: { type: 'object' } }] }],
  ['completions', { prompt: 'Hi' }],
])('nor can one of reasoning, a call or a name, in /%s', async (route, request) => {
  const [model, text] = ['my\u2028model', 'a\u2028b'];
  const reply = { reasoning: text, content: text, calls: [{ ...WEATHER_CALL, arguments: { city: text } }] };
  const { gateway } = await setUp({ models: { qwen3: reply }, model: { aliases: [model] } });
  const stream = await (await gateway.post(`/v1/${route}`, { model, stream: true, ...request })).text();

  expect(stream).toContain('\\u2028');
  expect(stream).not.toContain('\u2028');
});
