import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import OpenAI from 'openai';
import { createFetch } from 'telltale-gateway/fetch';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { backend } from '../../../test/support/gateway.js';

const model = 'qwen3';
const messages = [{ role: 'user', content: 'Weather in Oslo?' }] as const;
const parameters = { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] };
const CALL_IN_TEXT = { content: '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call>' };

async function clientsOf(replies, options = {}) {
  const server = await backend({ server: 'vllm', models: { [model]: replies } });
  const findings: string[] = [];
  const onFinding = ({ kind, action }) => findings.push(`${kind} ${action}`);
  const shared = { apiKey: 'sk-server', maxRetries: 0, fetch: createFetch({ adapter: 'vllm', onFinding, ...options }) };
  return {
    server,
    findings,
    openai: new OpenAI({ baseURL: server.url, ...shared }),
    anthropic: new Anthropic({ baseURL: server.url.replace(/\/v1$/, ''), ...shared }),
    vercel: createOpenAI({ baseURL: server.url, ...shared }),
  };
}

/** A bare server that gives every chat request to `respond`, and an SDK in front of it. */
async function inFrontOf(respond) {
  const server = createServer((request, response) =>
    request.url?.includes('/chat/completions') ? respond(response, request) : response.writeHead(404).end(),
  ).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  return new OpenAI({ baseURL, apiKey: 'none', maxRetries: 0, fetch: createFetch() });
}

const chunk = (content: string) => `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content } }] })}\n\n`;

describe.each([false, true])('an empty reply is retried, and a call in text is recovered (streamed: %s)', (stream) => {
  const expected = ['empty_reply retried', 'tool_call_in_text repaired'];

  test('in chat', async () => {
    const { openai, findings, server } = await clientsOf([{}, CALL_IN_TEXT]);
    const body = { model, messages, tools: [{ type: 'function', function: { name: 'weather', parameters } }] };
    const { completions } = openai.chat;
    const reply = await (stream ? completions.stream(body).finalChatCompletion() : completions.create(body));
    expect(JSON.parse(reply.choices[0].message.tool_calls[0].function.arguments)).toEqual({ city: 'Oslo' });
    expect([findings, server.requests[0].headers.authorization]).toEqual([expected, 'Bearer sk-server']);
  });

  test('in Responses', async () => {
    const { openai, findings } = await clientsOf([{}, CALL_IN_TEXT]);
    const body = { model, input: 'Weather in Oslo?', tools: [{ type: 'function', name: 'weather', parameters }] };
    const reply = await (stream ? openai.responses.stream(body).finalResponse() : openai.responses.create(body));
    expect([reply.output, findings]).toMatchObject([[{ type: 'function_call', name: 'weather' }], expected]);
  });

  test('in Messages', async () => {
    const { anthropic, findings, server } = await clientsOf([{}, CALL_IN_TEXT]);
    const body = { model, max_tokens: 500, messages, tools: [{ name: 'weather', input_schema: parameters }] };
    const reply = await (stream ? anthropic.messages.stream(body).finalMessage() : anthropic.messages.create(body));
    expect([reply.content, findings]).toMatchObject([[{ type: 'tool_use', input: { city: 'Oslo' } }], expected]);
    expect(server.requests[0].headers.authorization).toBe('Bearer sk-server');
  });

  test.each(['chat', 'responses'])("in a tool loop of the Vercel AI SDK's %s model", async (api) => {
    const { vercel, findings, server } = await clientsOf([{}, CALL_IN_TEXT, { content: 'It rains.' }]);
    const weather = tool({ inputSchema: z.object({ city: z.string() }), execute: ({ city }) => `Rain in ${city}.` });
    const call = { model: vercel[api](model), prompt: 'Weather?', tools: { weather }, stopWhen: stepCountIs(3) };
    const text = stream ? await streamText(call).text : (await generateText(call)).text;
    expect([text, findings]).toEqual(['It rains.', expected]);
    expect(server.requests.at(-1).body.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool']);
  });
});

test('a reply that breaks its request is an exception, unless the application asks for it', async () => {
  const body = { model, messages, response_format: { type: 'json_object' } };
  const { openai } = await clientsOf({ content: 'Rain.' });
  await expect(openai.chat.completions.create(body)).rejects.toMatchObject({ status: 502, code: 'invalid_json' });
  const lenient = await clientsOf({ content: 'Rain.' }, { recovery: { on_failure: 'pass' } });
  expect((await lenient.openai.chat.completions.create(body)).choices[0].message.content).toBe('Rain.');
});

test("the server's 401 stays a 401, a bad request is a 400, and other routes pass untouched", async () => {
  const { openai } = await clientsOf({ error: { status: 401 } });
  await expect(openai.chat.completions.create({ model, messages })).rejects.toMatchObject({ status: 401 });
  await expect(openai.chat.completions.create({ model })).rejects.toMatchObject({ status: 400, param: 'messages' });
  expect((await openai.models.list()).data).toMatchObject([{ id: model, owned_by: 'vllm' }]);
});

test('every request goes through the given fetch', async () => {
  const paths: string[] = [];
  const spy = (url, init) => (paths.push(new URL(url).pathname), fetch(url, init));
  const { openai } = await clientsOf({ content: 'Rain.' }, { fetch: spy });
  await openai.chat.completions.create({ model, messages });
  expect(paths).toEqual(expect.arrayContaining(['/v1/chat/completions', '/tokenize']));
});

test('a compressed reply is read, and the query is kept', async () => {
  const openai = await inFrontOf((response, { url }) => {
    const reply = { choices: [{ message: { content: url }, finish_reason: 'stop' }] };
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(JSON.stringify(reply)));
  });
  const reply = await openai.chat.completions.create({ model: 'm', messages }, { query: { version: 2 } });
  expect(reply.choices[0].message.content).toBe('/v1/chat/completions?version=2');
});

test.each(['before the first token', 'in the stream', 'by leaving the loop'])(
  'an abort %s closes the connection to the server',
  async (when) => {
    const aborter = new AbortController();
    let isClosed = false;
    const openai = await inFrontOf((response) => {
      response.on('close', () => (isClosed = true));
      if (when === 'before the first token') aborter.abort();
      else response.write(chunk('Rain '));
    });
    const reading = async () => {
      const body = { model: 'm', messages, stream: true };
      for await (const _ of await openai.chat.completions.create(body, { signal: aborter.signal })) {
        if (when === 'by leaving the loop') break;
        aborter.abort();
      }
    };
    const ending = await reading().catch((error) => error.constructor.name);
    expect(ending).toBe(when === 'before the first token' ? 'APIUserAbortError' : undefined);
    await expect.poll(() => isClosed).toBe(true);
  },
);

test('an application that does not read holds the server up, and then gets everything', async () => {
  const [pieces, piece] = [4000, `${'word '.repeat(2000)}\n`];
  let written = 0;
  const openai = await inFrontOf(async (response) => {
    for (; written < pieces; written++) if (!response.write(chunk(piece))) await once(response, 'drain');
    response.end('data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}\n\n');
  });
  const stream = await openai.chat.completions.create({ model: 'm', messages, stream: true });
  for (let before = -1; before !== written; await sleep(200)) before = written;
  expect(written).toBeLessThan(pieces / 2);

  let length = 0;
  for await (const { choices } of stream) length += choices[0]?.delta.content?.length ?? 0;
  expect(length).toBe(pieces * piece.length);
});

test.each([
  [{ adapter: 'vlm' }, /no adapter "vlm". Known: vllm/],
  [{ family: 'qwen9' }, /no family "qwen9"/],
  [{ onfinding() {} }, /no option "onfinding"/],
  [{ recovery: { onFailure: 'pass' } }, /no option "recovery.onFailure"/],
  [{ recovery: { attempts: -1 } }, /recovery.attempts cannot be -1/],
  [{ reasoning: false }, /reasoning cannot be false. To keep none, use/],
  [{ reasoning: { ttl: 5 } }, /reasoning cannot be {"ttl":5}/],
])('%j is refused at once', (options, message) => {
  expect(() => createFetch(options)).toThrow(message);
});

test.each([
  [true, 'First the forecast.'],
  [false, undefined],
])('with `reasoning.store: %s`, a replayed call has the reasoning %j', async (store, expected) => {
  const reply = { reasoning: 'First the forecast.', calls: [{ name: 'weather', arguments: { city: 'Oslo' } }] };
  const { openai, server } = await clientsOf(reply, { reasoning: { store } });
  const request = { model, tools: [{ type: 'function', function: { name: 'weather', parameters } }] };
  const { tool_calls: calls } = (await openai.chat.completions.create({ ...request, messages })).choices[0].message;
  const turn = [
    { role: 'assistant', tool_calls: calls },
    { role: 'tool', tool_call_id: calls[0].id, content: 'Rain.' },
  ];
  await openai.chat.completions.create({ ...request, messages: [...messages, ...turn] });
  expect(server.requests.at(-1).body.messages[1].reasoning_content).toBe(expected);
});

test("Anthropic clients that share a fetch do not get each other's reasoning", async () => {
  const thought = 'First the forecast.';
  const { anthropic, server } = await clientsOf((body) =>
    body.messages.length === 1
      ? { reasoning: thought, calls: [{ name: 'weather', arguments: { city: 'Oslo' } }] }
      : { content: 'Rain.' },
  );
  const request = { model, max_tokens: 100, tools: [{ name: 'weather', input_schema: parameters }] };
  const call = (await anthropic.messages.create({ ...request, messages })).content.at(-1);
  const turn = [
    { role: 'assistant', content: [call] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: call.id, content: 'Rain.' }] },
  ];
  const replay = async (client) => {
    await client.messages.create({ ...request, messages: [...messages, ...turn] });
    return server.requests.at(-1).body.messages[1].reasoning_content;
  };
  expect([await replay(anthropic), await replay(anthropic.withOptions({ apiKey: 'sk-other' }))]).toEqual([
    thought,
    undefined,
  ]);
});
