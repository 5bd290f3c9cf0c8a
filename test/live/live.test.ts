import { writeFile } from 'node:fs/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseJson } from '#core';
import { chat } from '../support/ask.js';
import { TestGateway } from '../support/gateway.js';
import { QUESTION, REQUESTS, THINKING_OFF } from './requests.js';
import { liveServer, type LiveServer } from './server.js';

const isOurs = !process.env.LIVE_URL;
const TOKYO = expect.stringContaining('Tokyo');
let server: LiveServer;

beforeAll(async () => void (server = await liveServer()));
afterAll(() => server?.stop());

async function gateway() {
  return (await TestGateway.start({ models: [{ name: 'live', deployments: [server.deployment] }] })).openai();
}

describe.each([
  ['whole', false],
  ['streamed', true],
])('%s', (_, stream) => {
  const through = async (request) => chat(await gateway(), { ...request, model: 'live', stream });

  /** Shows that the server does this without the gateway. Ours must; another server may be free of it. */
  async function expectDirectly(request, shown: (reply) => boolean, { skip }) {
    const asked = chat(server.direct, { ...request, model: server.deployment.model, stream });
    const reply = await (isOurs ? asked : asked.catch((error) => skip(`the server refuses it: ${error.message}`)));
    skip(!isOurs && !shown(reply), 'the server does not do this');
    expect(reply).toSatisfy(shown);
  }

  test('an answer arrives', async () => {
    expect(await through(REQUESTS.answer)).toMatchObject({ content: TOKYO, finish: 'stop' });
  });

  test('a tool call arrives', async () => {
    const { calls, finish } = await through(REQUESTS.call);
    expect([finish, calls[0].name, JSON.parse(calls[0].arguments)]).toEqual(['tool_calls', 'clock', { city: 'Oslo' }]);
  });

  test('an answer arrives over Responses', async () => {
    const { responses } = await gateway();
    const body = { model: 'live', input: QUESTION, temperature: 0, max_output_tokens: 1024, ...THINKING_OFF };
    const { status, output } = await (stream ? responses.stream(body).finalResponse() : responses.create(body));
    expect([status, output.at(-1)]).toMatchObject(['completed', { type: 'message', content: [{ text: TOKYO }] }]);
  });

  test('reasoning that the server has split is left alone', async (context) => {
    await expectDirectly(REQUESTS.split, ({ reasoning, content }) => reasoning !== '' && content !== '', context);
    expect(await through(REQUESTS.split)).toMatchObject({
      reasoning: expect.stringMatching(/\w/),
      content: TOKYO,
      findings: [],
    });
  });

  test("a continuation of the caller's words is left alone", async (context) => {
    await expectDirectly(REQUESTS.prefill, ({ content }) => /^(The capital is)? Tokyo/.test(content), context);
    expect(await through(REQUESTS.prefill)).toMatchObject({ reasoning: '', content: TOKYO, findings: [] });
  });

  test('reasoning in the content is split off', async (context) => {
    await expectDirectly(REQUESTS.unsplit, ({ content }) => content.includes('</think>'), context);
    const reply = await through(REQUESTS.unsplit);
    expect(reply).toMatchObject({
      reasoning: expect.stringMatching(/\w/),
      content: TOKYO,
      findings: ['reasoning_in_content repaired'],
    });
    expect(reply.reasoning + reply.content).not.toContain('think>');
  });

  test('a limit that thinking spends still gives an answer', async (context) => {
    await expectDirectly(REQUESTS.spent, ({ content, finish }) => content === '' && finish === 'length', context);
    const reply = await through(REQUESTS.spent);
    expect(reply.findings.join()).toContain('reasoning_exhausted');
    context.skip(!isOurs && reply.attempts === 1, "it is reported, but this model's thinking cannot be turned off");
    expect(reply).toMatchObject({ content: expect.stringMatching(/\w/), attempts: 2 });
  });

  test('a model that stops after its reasoning is asked again', async (context) => {
    await expectDirectly(REQUESTS.unanswered, ({ content, finish }) => content === '' && finish === 'stop', context);
    expect(await through(REQUESTS.unanswered)).toMatchObject({
      content: TOKYO,
      findings: ['reasoning_only retried'],
      attempts: 2,
    });
  });

  test('a call that the limit cut is withheld', async (context) => {
    const isCut = (call) => parseJson(call.arguments) === undefined;
    await expectDirectly(REQUESTS['cut-call'], ({ calls }) => calls.some(isCut), context);
    const reply = await through(REQUESTS['cut-call']);
    expect(reply).toMatchObject({ calls: [], finish: 'length' });
    expect(reply.findings).toContain('tool_call_truncated flagged');
  });
});

test.runIf(isOurs && process.env.LIVE_RECORD).each([
  ['split', REQUESTS.split],
  ['unsplit', REQUESTS.unsplit],
  ['spent', REQUESTS.spent],
  ['spent-thinking-off', { ...REQUESTS.spent, ...THINKING_OFF }],
  ['prefill', REQUESTS.prefill],
  ['call', REQUESTS.call],
  ['cut-call', REQUESTS['cut-call']],
])('%s is recorded', async (name, request) => {
  const body = { ...request, model: server.deployment.model, stream: true, stream_options: { include_usage: true } };
  const events = await (await server.direct.chat.completions.create(body).asResponse()).text();
  expect(events).toContain('data: [DONE]');
  const label = `: Recorded from llama-server with ${body.model}, by LIVE_RECORD=1 npm run test:live.\n\n`;
  await writeFile(new URL(`../fixtures/recorded/${name}.sse`, import.meta.url), label + events);
});
