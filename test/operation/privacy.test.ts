import { expect, test } from 'vitest';
import type { Reply } from '#simulator';
import { setUp } from '../support/gateway.js';
import { tools } from '../support/samples.js';

const SECRET = 'xyzzy';

const REPLIES: Reply[] = [
  { reasoning: SECRET, content: `</think>${SECRET}` },
  { reasoning: SECRET },
  { reasoning: SECRET, finish: SECRET },
  { content: SECRET, ending: 'error' },
  { calls: [{ name: SECRET, id: SECRET, arguments: { SECRET } }] },
  { calls: [{ name: SECRET, arguments: `{"${SECRET}` }] },
  { calls: [{ name: 'get_weather', arguments: `{"city": ${SECRET}` }] },
  { content: `<tool_call>{"name": "get_weather", "arguments": {"city": ${SECRET}</tool_call>` },
  { harmony: `<|channel|>commentary to=functions.${SECRET} json{"${SECRET}<|call|>` },
  { error: { status: 400, message: SECRET } },
  { error: { status: 500, body: { error: { message: SECRET, code: SECRET, type: SECRET } } } },
  { verbatim: `data: {"${SECRET}\n\n` },
];

test('prompts, replies, arguments, keys and error texts reach no log or metric', async () => {
  const { gateway, simulator } = await setUp({
    server: 'trtllm',
    apiKey: `backend-${SECRET}`,
    deployment: { api_key: `backend-${SECRET}` },
    models: { qwen3: {}, 'gpt-oss': {} },
    model: { retries: 0 },
    settings: { auth: { master_key: `sk-master-${SECRET}-0123456789` } },
  });
  const headers = { authorization: `Bearer sk-master-${SECRET}-0123456789`, 'x-request-id': SECRET };
  const send = async (path: string, body: unknown, init = { headers }) => (await gateway.post(path, body, init)).text();
  const messages = [{ role: 'user', content: SECRET }];

  for (const reply of REPLIES) {
    for (const model of ['qwen3', 'gpt-oss']) {
      simulator.models[model] = reply;
      for (const stream of [false, true]) {
        await send('/v1/chat/completions', { model, stream, messages, tools, user: SECRET, [SECRET]: 1 });
        await send('/v1/responses', { model, stream, input: SECRET, tools: [{ type: 'web_search', name: SECRET }] });
        await send('/v1/messages', { model, stream, messages, max_tokens: 99 });
      }
    }
  }
  await send('/v1/chat/completions', { model: SECRET, messages });
  await send('/v1/chat/completions', `{"${SECRET}`);
  await send(`/v1/${SECRET}?key=${SECRET}`, {});
  await send('/v1/responses', {}, { headers: { ...headers, authorization: `Bearer ${SECRET}` } });

  expect(gateway.logs).toContainEqual(expect.objectContaining({ level: 'warn', function: 'get_weather' }));
  expect(gateway.logs).toContainEqual(expect.objectContaining({ level: 'warn', function: 'undeclared' }));
  expect(JSON.stringify(gateway.logs)).not.toContain(SECRET);
  expect(await gateway.metricsText()).not.toContain(SECRET);
});

test('function names make a bounded number of series, and stay text in a label', async () => {
  const models = { qwen3: (_: unknown, turn) => ({ calls: [{ name: turn.tools[0].name, arguments: '{"a": b' }] }) };
  const { gateway } = await setUp({ models, model: { recovery: { attempts: 0 } } });
  for (const name of ['a"} 1\nforged{a="', ...Array.from({ length: 59 }, (_, at) => `tool_${at}`)]) {
    const request = { messages: [{ role: 'user', content: 'Go' }], tools: [{ type: 'function', function: { name } }] };
    await (await gateway.post('/v1/chat/completions', { model: 'qwen3', ...request })).text();
  }

  expect(await gateway.metric('telltale_dropped_tool_calls_total', { function: 'other' })).toBe(10);
  expect(await gateway.metricsText()).not.toMatch(/^forged/m);
});
