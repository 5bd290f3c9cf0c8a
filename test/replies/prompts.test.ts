// The model sees what was sent, through a running gateway.
import { describe, expect, test } from 'vitest';
import { send } from '../support/ask.js';
import { deploy, gatewayFor } from '../support/gateway.js';
import { complete, LOSSY } from '../support/templates.js';

const say = (role: string) => (content) => ({ role, content });
const [system, user] = [say('system'), say('user')];
const tools = [
  {
    type: 'function',
    function: { name: 'stock', description: 'Counts.', parameters: { type: 'object', properties: {} } },
  },
];
const called = (...ids: string[]) => ({
  role: 'assistant',
  content: null,
  tool_calls: ids.map((id) => ({ id, type: 'function', function: { name: 'stock', arguments: `{"of":"${id}"}` } })),
});
const result = (id: string, content) => ({ role: 'tool', tool_call_id: id, content });
const TWO_SYSTEMS = [system('Be brief.'), system('We close at 19:45.'), user('When do you close?')];
const FIRST_SYSTEM_ONLY = LOSSY['shows only a first system message'];

async function serving(template, { server: kind = 'vllm', model = {}, reply } = {}) {
  // The model repeats its prompt, so that a test sees what arrived.
  const server = await deploy('a', reply ?? ((body) => ({ content: template(body) })), { server: kind, template });
  const gateway = await gatewayFor([{ ...server.deployment, adapter: kind }], model);
  const ask = async (messages, more = {}) => (await send(gateway, { messages, ...more })).json();
  const prompt = async (messages, more = {}) => (await ask(messages, more), template(server.requests.at(-1).body));
  return { server, gateway, ask, prompt };
}

describe.each(['vllm', 'llamacpp', 'ollama', 'localai', 'trtllm'])('on %s', (kind) => {
  test('the first requests, all at once, get their second system message to the model', async () => {
    const { server, gateway, ask } = await serving(FIRST_SYSTEM_ONLY, { server: kind });
    await Promise.all([1, 2, 3].map(() => ask(TWO_SYSTEMS)));
    expect(server.requests.map(({ body }) => FIRST_SYSTEM_ONLY(body).includes('19:45'))).toEqual([true, true, true]);
    expect(await gateway.metric('telltale_request_fixes_total', { rule: 'single_system' })).toBe(3);
  });

  test('an external deployment gets no probe', async () => {
    const server = await deploy('a', { content: 'At 19:45.' }, { server: kind, template: FIRST_SYSTEM_ONLY });
    const gateway = await gatewayFor([{ ...server.deployment, adapter: kind, external: true }]);
    expect((await send(gateway, { messages: TWO_SYSTEMS, tools })).status).toBe(200);
    expect(server.probes.filter(({ body }) => Object.keys(body).length > 0)).toEqual([]);
  });

  test('probes are marked, hold no user text, and are not repeated, even after a reload', async () => {
    const { server, gateway, ask } = await serving(FIRST_SYSTEM_ONLY, { server: kind });
    const posts = () => server.probes.filter(({ body }) => Object.keys(body).length > 0);
    await ask(TWO_SYSTEMS);
    const probes = posts();
    expect(probes.filter(({ headers }) => headers['x-telltale-probe']).length).toBe(probes.length);
    expect(JSON.stringify(probes.map(({ body }) => body))).not.toMatch(/close|brief/);

    await gateway.reload({
      models: [{ name: 'm', retries: 1, deployments: [{ ...server.deployment, adapter: kind }] }],
    });
    await ask(TWO_SYSTEMS);
    expect(posts().length).toBe(probes.length);
  });
});

test('a model whose template has no tools is told of them, and its calls are read from its text', async () => {
  const template = LOSSY['shows no tools'];
  for (const family of ['generic', 'deepseek-v3', 'kimi', 'minimax', 'llama3']) {
    const written = (body) => ({
      content: template(body).split('next message.\n')[1].split('\n[user]')[0].replace('tool_name', 'stock'),
    });
    const { ask } = await serving(template, { model: { family, prompt_opens_reasoning: false }, reply: written });
    const { choices } = await ask([user('How many?')], { tools });
    expect(choices[0].message.tool_calls, family).toMatchObject([{ function: { name: 'stock' } }]);
  }
});

test('a server that may be a paid provider gets no probe, and its refusal is remembered', async () => {
  const template = (body) => {
    if (body.messages.slice(1).some(({ role }) => role === 'system'))
      throw new RangeError('System message must be at the beginning.');
    return complete(body);
  };
  const { server, prompt } = await serving(template, { server: 'openai' });
  expect([await prompt(TWO_SYSTEMS), server.requests.length]).toEqual([expect.stringContaining('19:45'), 2]);
  expect([await prompt(TWO_SYSTEMS), server.requests.length]).toEqual([expect.stringContaining('19:45'), 3]);
  expect(server.probes.map(({ path }) => path)).toEqual(['/v1/models']);
});

test("one replica's refusal changes nothing for a replica that accepts the request", async () => {
  const strict = (body) => {
    if (body.messages[1]?.role === 'system') throw new RangeError('System message must be at the beginning.');
    return complete(body);
  };
  const failing = await deploy('a', { error: { status: 503 } }, { template: strict });
  const healthy = await deploy('b');
  const gateway = await gatewayFor([failing.deployment, healthy.deployment]);
  expect((await send(gateway, { messages: TWO_SYSTEMS })).status).toBe(200);
  expect(failing.requests.map(({ body }) => body.messages.length)).toEqual([3, 2]);
  expect(healthy.requests.map(({ body }) => body.messages)).toEqual([TWO_SYSTEMS]);
});

test('nothing is learned from a server whose prompt does not show the control', async () => {
  const { server, ask } = await serving(() => 'the same prompt');
  await ask(TWO_SYSTEMS);
  expect(server.requests[0].body.messages).toEqual(TWO_SYSTEMS);
});

test('a part that cannot be made to arrive is a 400 that names it', async () => {
  const { server, ask } = await serving((body) => complete({ messages: body.messages.slice(-1) }).slice(-22));
  expect((await ask([user('How many?')], { tools })).error).toMatchObject({
    code: 'prompt_incomplete',
    message: expect.stringContaining('tools'),
  });
  expect(server.requests).toEqual([]);
});

test('observe mode reports what is lost, and changes nothing', async () => {
  const { server, ask } = await serving(FIRST_SYSTEM_ONLY, { model: { mode: 'observe' } });
  const { telltale } = await ask(TWO_SYSTEMS);
  expect(telltale.findings).toEqual([
    { kind: 'prompt_incomplete', action: 'flagged', part: 'several system messages' },
  ]);
  expect(server.requests[0].body.messages).toEqual(TWO_SYSTEMS);
});

test('a picture leaves a result only if the template does not show it there', async () => {
  const picture = { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } };
  const messages = [user('Look.'), called('a'), result('a', [picture])];
  const blind = (body) =>
    complete({
      ...body,
      messages: body.messages.map((one) =>
        one.role === 'tool' && Array.isArray(one.content)
          ? { ...one, content: one.content.filter(({ text }) => text) }
          : one,
      ),
    });
  expect(await (await serving(complete)).prompt(messages, { tools })).toMatch(/\[tool\]<picture>\n$/);
  expect(await (await serving(blind)).prompt(messages, { tools })).toMatch(/\[user\].*<picture>\n$/);
});

describe('a picture', () => {
  const picture = { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } };
  const fromUser = [user([{ type: 'text', text: 'What is this?' }, picture])];
  const reply = { content: 'A cat.' };
  const fromTool = [user('Look.'), called('a'), result('a', [picture])];
  const textOnly = (one) =>
    Array.isArray(one.content) ? { ...one, content: one.content.filter(({ text }) => text) } : one;
  const blind = (body) => complete({ ...body, messages: body.messages.map(textOnly) });

  test.each([
    ['the user', fromUser],
    ['a tool', fromTool],
  ])('from %s is a 400 where the template leaves out all pictures', async (_, messages) => {
    const { server, ask } = await serving(blind);
    expect((await ask(messages)).error).toMatchObject({
      code: 'prompt_incomplete',
      message: expect.stringContaining('a picture'),
    });
    expect(server.requests).toEqual([]);
  });

  test('is reported in observe mode, and sent', async () => {
    const { server, ask } = await serving(blind, { model: { mode: 'observe' }, reply });
    expect((await ask(fromUser)).telltale.findings).toEqual([
      { kind: 'prompt_incomplete', action: 'flagged', part: 'a picture' },
    ]);
    expect(server.requests[0].body.messages).toEqual(fromUser);
  });

  test.each([
    ['the template shows it', complete, 'vllm'],
    ['only the route that renders prompts leaves it out', (body) => (body.max_tokens ? complete : blind)(body), 'vllm'],
    ['there are only token counts, which may leave pictures out', blind, 'localai'],
  ])('is sent unchanged if %s', async (_, template, kind) => {
    const { server, ask } = await serving(template, { server: kind, reply });
    expect((await ask(fromUser)).telltale).toBeUndefined();
    expect(server.requests[0].body.messages).toEqual(fromUser);
  });
});

describe('with thinking turned off', () => {
  const off = { chat_template_kwargs: { enable_thinking: false } };
  const opening = (isOn) => (body) => complete(body) + (isOn(body) ? '<think>\n' : '');
  const isAsked = (body) => body.chat_template_kwargs?.enable_thinking !== false;
  const model = { family: 'qwen3' };

  test('a template that ignores the switch is reported, and its reasoning stays out of the answer', async () => {
    const reply = { content: 'The sign says 19:45.</think>At 19:45.' };
    const { ask } = await serving(
      opening(() => true),
      { model, reply },
    );
    const { choices, telltale } = await ask([user('When?')], off);
    expect(choices[0].message).toMatchObject({ content: 'At 19:45.', reasoning_content: 'The sign says 19:45.' });
    expect(telltale.findings).toContainEqual({ kind: 'parameter_ignored', action: 'flagged', part: 'thinking' });
  });

  test('reasoning with no answer is not passed off as the answer where the switch is ignored', async () => {
    const { ask } = await serving(
      opening(() => true),
      { model, reply: { reasoning: 'Let me see.' } },
    );
    expect(await ask([user('When?')], off)).toMatchObject({ error: { code: 'reasoning_only' } });
  });

  test.each([
    ['a message', [system('/no_think'), user('When?')], off],
    ['another variable', [user('When?')], { chat_template_kwargs: { enable_thinking: false, mode: 'no_think' } }],
  ])('an answer is clean if the template takes its switch from %s', async (_, messages, more) => {
    const template = opening((body) => !JSON.stringify(body).includes('no_think'));
    const { ask } = await serving(template, { model, reply: { content: 'At 19:45.' } });
    const { choices, telltale } = await ask(messages, more);
    expect([choices[0].message, telltale]).toEqual([
      { role: 'assistant', content: 'At 19:45.', refusal: null },
      undefined,
    ]);
  });

  test.each([
    ['heeds the switch', opening(isAsked)],
    ['heeds it only on the chat route', opening((body) => !body.max_tokens || isAsked(body))],
    ['has no reasoning block', complete],
  ])('an answer is clean if the template %s', async (_, template) => {
    const { ask } = await serving(template, { model, reply: { content: 'At 19:45.' } });
    const { choices, telltale } = await ask([user('When?')], off);
    expect([choices[0].message.content, telltale]).toEqual(['At 19:45.', undefined]);
  });
});

test('results are put in the order of their calls, and empty call lists and last turns are removed', async () => {
  const { server, ask } = await serving(complete);
  const answered = { role: 'assistant', content: 'Which?' };
  const start = [user('Hi'), { ...answered, tool_calls: [] }, user('Both.'), called('a', 'b')];
  await ask([...start, result('b', '2'), result('a', '1'), { role: 'assistant', content: '' }], { tools });
  expect(server.requests[0].body.messages).toEqual([...start.with(1, answered), result('a', '1'), result('b', '2')]);
});

test.each([false, true])('a call id that the conversation already has is replaced (streamed: %s)', async (stream) => {
  const reply = {
    calls: [
      { id: 'call_0', name: 'stock' },
      { id: 'call_1', name: 'stock', arguments: { of: 'b' } },
    ],
  };
  const { gateway } = await serving(complete, { reply, model: { stream_calls_after: 0 } });
  const text = await (
    await send(gateway, { messages: [user('Hi'), called('call_0'), result('call_0', '1')], tools, stream })
  ).text();
  expect([...text.matchAll(/"id":"(\w+)","type":"function"/g)].map(([, id]) => id)).toEqual([
    expect.stringMatching(/^\w{9}$/),
    'call_1',
  ]);
});

test('text before a call is joined to it only if the template shows it there', async () => {
  const messages = [user('Hi'), { role: 'assistant', content: 'I will count.' }, called('a'), result('a', '1')];
  const terse = (body) =>
    complete({ ...body, messages: body.messages.map((one) => (one.tool_calls ? { ...one, content: '' } : one)) });
  expect(await (await serving(complete)).prompt(messages, { tools })).toContain('I will count.[call');
  expect(await (await serving(terse)).prompt(messages, { tools })).toContain('I will count.\n[assistant][call');
});
