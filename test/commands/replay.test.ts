import { exec } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { BUILT_IN_ADAPTERS as adapters } from '#engine/backends/adapters';
import { caseOf, faultsIn, readCapture, redact, replay } from '#replay';
import { FAILURES, withTool } from '../../apps/cli/src/demo/failures.js';
import { bearer } from '../support/ask.js';
import { deploy, gatewayFor, setUp } from '../support/gateway.js';
import { runTelltale, temporaryFolder } from '../support/process.js';
import { call } from '../support/replicas.js';
import { MASTER, messages } from '../support/samples.js';

const how = { adapters, timeout: 60 };

async function captured(model: string, request: object, { server = 'vllm', route = '/chat/completions' } = {}) {
  const settings = { auth: { master_key: MASTER } };
  const { gateway, simulator } = await setUp({ server, model: { capture: true }, settings });
  const response = await gateway.post(`/v1${route}`, { model, ...request }, { headers: bearer(MASTER) });
  await response.text();
  const id = response.headers.get('x-request-id');
  return { id, gateway, simulator, capture: (await call(gateway, `/requests/${id}/capture`)).body };
}

const CASES = [
  // A request that only had to be adapted is clean, and has no capture.
  ...FAILURES.filter(({ server, showsPrompt }) => server !== 'localai' && !showsPrompt),
  { served: 'qwen3-invalid-call', request: withTool },
  { served: 'qwen3-garbled', request: { messages, max_tokens: 99 }, route: '/messages' },
  { served: 'qwen3-broken-once', request: { input: 'Hello', stream: true }, route: '/responses' },
  { served: 'qwen3-looping', request: { messages, stream: true } },
  { served: 'qwen3-busy-once', request: { messages } },
  { served: 'zero-embeddings', request: { input: 'Hello' }, route: '/embeddings' },
];

test.each(CASES)(
  '$served replays as it happened, and so does its redacted copy',
  async ({ served, request, ...at }) => {
    const { capture, simulator } = await captured(served, request, at);
    await simulator.close();
    const again = await replay(caseOf(capture), how);
    const kinds = ({ delivered }) => delivered.map(({ kind }) => kind);
    expect(faultsIn(capture)).not.toEqual([]);
    expect([faultsIn(again.capture), kinds(again.capture)]).toEqual([faultsIn(capture), kinds(capture)]);

    const copy = (await redact(caseOf(capture), how)).capture;
    expect(JSON.stringify(copy)).not.toMatch(/Norway|Oslo|weather|Hello/);
    expect(JSON.stringify([copy.request, copy.attempts[0].reply])).not.toMatch(/ (?:is|of|user) /);
    expect(faultsIn((await replay(copy, how)).capture)).toEqual(faultsIn(capture));
  },
);

test('by its id, it shows both sides, asks a live server, and makes a report whose curl line runs', async () => {
  const request = { messages: [{ role: 'user', content: "Isn't it $(Norway) `Norway`?" }] };
  const { id, gateway, simulator } = await captured('qwen3-doubled-closer', request);
  const args = ['replay', id, '--gateway', gateway.url, '--backend', simulator.url];
  const env = { TELLTALE_MASTER_KEY: MASTER };
  const out = join(temporaryFolder(), 'copy.json');

  const shown = await runTelltale(args, env);
  expect(shown.stdout).toMatch(/The server sent.*<\/think>.*now delivers \(repaired\).*"The capital of Norway/s);
  expect(shown.stdout).toContain('The fault still shows on the live server: stray_marker.');

  const { status, stdout } = await runTelltale([...args, '--redact', '--out', out], env);
  expect([status, stdout]).toEqual([0, expect.stringContaining('The fault still shows in the redacted copy')]);
  expect(stdout).toContain('Server: vllm, version 0.36.0. Model: qwen3-doubled-closer.');
  expect(readFileSync(out, 'utf8') + /^curl .*/m.exec(stdout)[0]).not.toMatch(/Norway|127\.0/);
  const curl = /^curl .*/m.exec(stdout)[0].replace('http://localhost:8000/v1', simulator.url);
  expect((await promisify(exec)(`${curl} --silent --noproxy '*'`)).stdout).toContain('</think>');
  expect(simulator.requests.at(-1).body.messages[0].content).toMatch(/^\w+'\w \w+ \$\(\w+\) `\w+`\?$/);

  const refused = await runTelltale(args, { TELLTALE_MASTER_KEY: '' });
  expect([refused.status, refused.stderr]).toEqual([1, expect.stringContaining('Give the master key in --key')]);
});

test('a file is read as people save it, or refused with the cause', async () => {
  const { id, gateway, capture } = await captured('qwen3-empty-always', { messages });
  const json = JSON.stringify(capture, undefined, 2).replaceAll('\n', '\r\n');
  const saved = [
    Buffer.from(`\uFEFF${json}`),
    Buffer.from(`\uFEFF${json}`, 'utf16le'),
    Buffer.from(`\uFEFF${json}`, 'utf16le').swap16(),
    Buffer.from(`HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n${json}`),
    Buffer.from(`\`\`\`json\n${json}\n\`\`\`\n`),
  ];
  for (const bytes of saved) expect(readCapture(bytes, 'f')).toEqual(capture);

  const refusals = [
    ['', 'it is empty'],
    ['<html>', 'no JSON object'],
    [json.slice(0, 900), 'damaged or cut short'],
    [(await call(gateway, `/requests/${id}`)).body, "a request's record"],
    [(await call(gateway, '/requests', undefined, 'wrong')).body, 'The API key is not valid'],
    [{ ...capture, telltale_capture: 2 }, 'a newer Telltale'],
    [{ ...capture, attempts: [{ ...capture.attempts[0], reply: 1 }] }, 'its attempts[0].reply must be a string'],
  ];
  for (const [content, cause] of refusals) {
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    expect(() => readCapture(Buffer.from(text), 'f')).toThrow(cause);
  }

  const file = join(temporaryFolder(), 'saved capture.json');
  writeFileSync(file, saved[1]);
  expect((await runTelltale(['replay', file])).stdout).toContain('The fault still shows in the recorded reply');
  expect((await runTelltale(['replay', `${file}.json`])).stderr).toContain('there is no such file');
});

async function capturedWith(reply: object, deployment: object, request: object = {}) {
  const a = await deploy('a', reply);
  const gateway = await gatewayFor(
    [{ ...a.deployment, ...deployment }],
    { capture: true },
    { auth: { master_key: MASTER } },
  );
  const body = { model: 'm', messages, ...request };
  const response = await gateway.post('/v1/chat/completions', body, { headers: bearer(MASTER) });
  await response.text();
  return (await call(gateway, `/requests/${response.headers.get('x-request-id')}/capture`)).body;
}

test("a key that is also a word of the capture's own leaves it fit to replay", async () => {
  const headers = { 'x-a': 'empty_reply', 'x-b': 'completions', 'x-c': 'generic' };
  const capture = await capturedWith({}, { adapter: 'ollama', api_key: 'ollama', headers });
  expect(capture.attempts[0]).toMatchObject({ setup: { adapter: 'ollama' }, route: '/chat/completions' });
  expect(faultsIn((await replay(caseOf(capture), how)).capture)).toEqual(['empty_reply']);
});

test('a key that is the name of a field is hidden, and a word that is one stays', async () => {
  const capture = await capturedWith({}, { headers: { 'x-a': 'messages' } }, { metadata: { [MASTER]: 'a' } });
  expect(JSON.stringify(capture)).not.toContain(MASTER);
  expect(capture.request).toMatchObject({ messages, metadata: { '[hidden]': 'a' } });
});

test("a schema's pattern does not hide a fault from the redacted copy", async () => {
  const properties = { city: { type: 'string', pattern: '^[A-Z][a-z]+$' }, days: { type: 'integer' } };
  const tools = [{ type: 'function', function: { name: 'forecast', parameters: { type: 'object', properties } } }];
  const calls = [{ name: 'forecast', arguments: '{"city": "Oslo", "days": "3"}' }];
  const { capture } = await redact(caseOf(await capturedWith({ calls }, {}, { tools })), how);
  expect(capture.attempts[0].findings).toMatchObject([{ kind: 'tool_arguments_invalid', action: 'repaired' }]);
});

test("the report does not show the client's id, by which it was asked for", async () => {
  const { gateway } = await setUp({ model: { capture: true }, settings: { auth: { master_key: MASTER } } });
  const body = { model: 'qwen3-empty-always', messages: [{ role: 'user', content: 'Hello. '.repeat(999) }] };
  const headers = { ...bearer(MASTER), 'x-request-id': 'alice-7' };
  const response = await gateway.post('/v1/chat/completions', body, { headers });
  await response.text();
  const args = ['replay', 'alice-7', '--gateway', gateway.url, '--key', MASTER, '--redact'];
  const { stdout } = await runTelltale(args, {}, undefined, temporaryFolder());
  expect(stdout).toContain(`-d '@${response.headers.get('x-request-id')}.redacted.request.json'`);
  expect(stdout).not.toContain('alice');
});

test('a key that a stream cuts into pieces is hidden, with the tokens that spell it', async () => {
  const events = ['the key is sk-ni', 'ghtly-01', '23456789 ok'].map((reasoning) => ({
    choices: [{ index: 0, delta: { reasoning }, token_ids: [4242], logprobs: { content: [{ bytes: [4242] }] } }],
  }));
  const last = 'data: {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n';
  const verbatim = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('') + last;
  const capture = await capturedWith({ verbatim }, { api_key: 'sk-nightly-0123456789' }, { stream: true });
  expect(JSON.stringify(capture.attempts)).not.toMatch(/sk-ni|ghtly|23456789|4242/);
  expect(capture.attempts[0].reply).toContain(last);
  const [{ said }] = (await replay(caseOf(capture), how)).capture.attempts;
  expect(said[0]).toEqual({ kind: 'reasoning', text: 'the key is [hidden] ok' });
});

test.each([
  [`My key is ${MASTER}.`, '[hidden]'],
  ['I have no key.', expect.arrayContaining([200006])],
])('the prompt in token ids is kept only if it spells no key: %s', async (content, prompt) => {
  const settings = { auth: { master_key: MASTER } };
  const models = { 'gpt-oss': { harmony: '<|channel|>analysis<|message|>Hm.<|return|>' } };
  const { gateway } = await setUp({ server: 'trtllm', models, model: { capture: true }, settings });
  const body = { model: 'gpt-oss', messages: [{ role: 'user', content }] };
  const response = await gateway.post('/v1/chat/completions', body, { headers: bearer(MASTER) });
  await response.text();
  const capture = (await call(gateway, `/requests/${response.headers.get('x-request-id')}/capture`)).body;
  expect(capture.attempts[0].request.prompt).toEqual(prompt);
  expect(faultsIn((await replay(caseOf(capture), how)).capture)).toEqual(faultsIn(capture));
});
