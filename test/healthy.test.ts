import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SERVER_NAMES } from '#simulator';
import { ANSWER, chat, MANNERS, messages, tools, WEATHER_CALL } from './support/chat.js';
import { setUp } from './support/gateway.js';

describe.each(MANNERS)('a healthy reply, $manner', ({ stream }) => {
  test.each(SERVER_NAMES)('passes from %s with no finding', async (server) => {
    const { openai, gateway } = await setUp({ server });
    for (const model of ['qwen3-healthy', 'gpt-oss-healthy']) {
      const answered = await chat(openai, { model, stream });
      expect(answered).toMatchObject({ content: ANSWER, finish: 'stop', findings: [] });
      expect(answered.reasoning).toBe('The user wants a capital. That is Oslo.');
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
