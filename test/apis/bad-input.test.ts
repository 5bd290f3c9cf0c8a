import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chat } from '../support/ask.js';
import { setUp } from '../support/gateway.js';
import { ANSWER, messages, tools } from '../support/samples.js';

const model = 'qwen3-healthy';

test.each([
  ['malformed JSON', '{"model": ', 400, { code: 'invalid_json', message: /not valid JSON/ }],
  ['a list', '[]', 400, { code: 'invalid_json', message: /must be a JSON object/ }],
  ['Latin-1', Buffer.from('{"a":"é"}', 'latin1'), 400, { code: 'invalid_json', message: /not UTF-8/ }],
  ['no model', { messages }, 400, { param: 'model', message: /model/ }],
  ['no messages', { model, messages: [] }, 400, { param: 'messages', message: /messages/ }],
  ['a wrong type', { model, messages, stream: 'yes' }, 400, { param: 'stream', message: /stream/ }],
  ['an unknown model', { model: 'gpt-9', messages }, 404, { code: 'model_not_found', message: /gpt-9/ }],
  ['too much', { model, pad: 'x'.repeat(32 * 2 ** 20) }, 413, { code: 'request_too_large', message: /33554432/ }],
])('%s is refused with its cause', async (_, body, status, { message, ...fields }) => {
  const { gateway, simulator } = await setUp();
  const response = await gateway.post('/v1/chat/completions', body);

  expect([response.status, response.headers.has('x-request-id')]).toEqual([status, true]);
  expect(await response.json()).toMatchObject({
    error: { ...fields, type: 'invalid_request_error', message: expect.stringMatching(message) },
  });
  expect(simulator.requests).toEqual([]);
  expect(await gateway.metric('telltale_requests_total', { outcome: 'rejected' })).toBe(1);
});

test('a body with a byte order mark, or with the content type that curl gives it, is read', async () => {
  const { gateway } = await setUp();
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const response = await gateway.post('/chat/completions', `\uFEFF${JSON.stringify({ model, messages })}`, { headers });
  expect(await response.text()).toContain(ANSWER);
});

test('a backend that cannot be reached is a 502 that names the deployment', async () => {
  const { openai, simulator } = await setUp({ deployment: { name: 'gpu-7' }, model: { retries: 0 } });
  await simulator.close();
  await expect(chat(openai, { model })).rejects.toMatchObject({
    status: 502,
    code: 'backend_unreachable',
    message: expect.stringContaining("'gpu-7'"),
  });
});

test.each([true, false])('a client that leaves cancels the backend call (stream: %s)', async (stream) => {
  const { gateway, simulator } = await setUp({ models: { qwen3: { content: 'And on', ending: 'hang' } } });
  const leaving = new AbortController();
  gateway.post('/v1/chat/completions', { model: 'qwen3', messages, stream }, leaving).catch(() => {});
  await expect.poll(() => simulator.requests[0]?.sent, { timeout: 30_000 }).toBeGreaterThan(0);
  leaving.abort();

  await expect.poll(() => simulator.requests[0]?.hungUp, { timeout: 30_000 }).toBe(true);
  expect(await gateway.metric('telltale_requests_total', { outcome: 'cancelled' })).toBe(1);
  expect(await gateway.metric('telltale_requests_in_flight')).toBe(0);
});

/** `sample`, with one value anywhere in it replaced by any other JSON value. */
function damaged(sample: unknown): fc.Arbitrary<unknown> {
  const other = fc.oneof(fc.constantFrom(null, '', [], {}, [null], 0, true), fc.jsonValue({ maxDepth: 2 }));
  if (typeof sample !== 'object' || sample === null) return other;
  const inside = Object.entries(sample).map(([key, value]) =>
    damaged(value).map((changed) => Object.assign(structuredClone(sample), { [key]: changed })),
  );
  return fc.oneof(other, ...inside.map((arbitrary) => ({ arbitrary, weight: 3 })));
}

const text = { type: 'text', text: 'Hi' };
const call = { id: 'c1', type: 'function', function: { name: 'get_weather', arguments: '{}' } };
const schema = tools[0]!.function.parameters;
const REQUESTS = {
  'chat/completions': {
    messages: [
      { role: 'developer', content: [text] },
      { role: 'assistant', content: 'Hi', reasoning: 'Hm', tool_calls: [call] },
      { role: 'tool', tool_call_id: 'c1', content: [text] },
    ],
    tools,
    tool_choice: { type: 'function', function: { name: 'get_weather' } },
    stop: ['x'],
    reasoning_effort: 'low',
    chat_template_kwargs: { enable_thinking: true },
  },
  responses: {
    input: [
      { role: 'user', content: [{ type: 'input_text', text: 'Hi' }] },
      { type: 'reasoning', summary: [{ type: 'summary_text', text: 'Hm' }] },
      { type: 'function_call', call_id: 'c1', name: 'get_weather', arguments: '{}' },
      { type: 'function_call_output', call_id: 'c1', output: 'Sun' },
    ],
    tools: [{ type: 'function', name: 'get_weather', parameters: schema }],
    reasoning: { effort: 'low' },
    text: { format: { type: 'text' } },
  },
  messages: {
    system: [text],
    messages: [
      { role: 'assistant', content: [{ type: 'tool_use', id: 'c1', name: 'get_weather', input: {} }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'c1', content: [text] }] },
    ],
    tools: [{ name: 'get_weather', input_schema: schema }],
    thinking: { type: 'enabled', budget_tokens: 1024 },
    max_tokens: 2048,
  },
};

test.each(Object.entries(REQUESTS))('no request to /v1/%s is a fault of the gateway', async (route, sample) => {
  const models = { qwen3: { content: 'Hi.' }, mistral: { content: 'Hi.' }, 'gpt-oss': { content: 'Hi.' } };
  const { gateway } = await setUp({ server: 'trtllm', models, model: { retries: 0 } });
  const property = fc.asyncProperty(damaged(sample), fc.constantFrom(...Object.keys(models)), async (body, name) => {
    const response = await gateway.post(`/v1/${route}`, { ...(body as object), model: name });
    expect({ status: response.status, said: await response.text() }).not.toMatchObject({ status: 500 });
  });
  await fc.assert(property, { numRuns: 300 });
});

test('no reply of a backend is a fault of the gateway', async () => {
  const { gateway, simulator } = await setUp({ models: { qwen3: {} }, model: { recovery: { attempts: 0 } } });
  const message = { content: 'Hi', reasoning: 'Hm', tool_calls: [{ index: 0, ...call }] };
  const choice = { index: 0, delta: message, message, logprobs: { content: [] }, finish_reason: 'stop' };
  const frames = damaged({ choices: [choice], usage: { prompt_tokens: 1, completion_tokens: 2 } });
  const requests = fc.constantFrom(...Object.entries(REQUESTS));
  const property = fc.asyncProperty(frames, requests, fc.boolean(), async (frame, [route, body], stream) => {
    const json = JSON.stringify(frame);
    simulator.models['qwen3'] = { verbatim: stream ? `data: ${json}\n\n` : json };
    const response = await gateway.post(`/v1/${route}`, { ...body, model: 'qwen3', stream });
    await response.text();
    expect(gateway.logs.filter(({ level }) => level === 'error')).toEqual([]);
    expect([200, 502]).toContain(response.status);
  });
  await fc.assert(property, { numRuns: 400 });
});

test('a URL that cannot be decoded gets an error like any other', async () => {
  const { gateway } = await setUp();
  const response = await fetch(`${gateway.url}/models/100%`);

  expect([response.status, await response.json()]).toMatchObject([400, { error: { code: 'invalid_request' } }]);
  expect(response.headers.get('x-request-id')).toMatch(/^\w{32}$/);
});
