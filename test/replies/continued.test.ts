import { describe, expect, test } from 'vitest';
import { ask, chat } from '../support/ask.js';
import { deploy, gatewayFor, setUp } from '../support/gateway.js';
import { AGENT_TOOLS as tools, APIS, READ } from '../support/three-apis.js';

const dies = (content: string) => ({ content, ending: 'eof' as const });

async function continued(replies, request = {}, setup = {}) {
  const { gateway, simulator } = await setUp({ models: { qwen3: replies }, ...setup });
  const { text, code } = await ask(gateway, { model: 'qwen3', stream: true, ...request });
  return { text, code, sent: simulator.requests.map(({ body }) => body) };
}

describe.each(APIS)('through $api', ({ ask: through }) => {
  test.each(['vllm', 'sglang', 'llamacpp'] as const)('an answer goes on at another %s', async (adapter) => {
    const first = await deploy(
      'first',
      { reasoning: 'Fruit.', content: 'Apple, pl', ending: 'reset' },
      { server: adapter },
    );
    const second = await deploy('second', { content: 'um and pear.' }, { server: adapter });
    const deployments = [first, second].map(({ deployment }, priority) => ({ ...deployment, adapter, priority }));
    const gateway = await gatewayFor(deployments, { family: 'qwen3' });

    expect(await through(gateway, { model: 'm', stream: true, max_tokens: 100 })).toEqual({
      content: 'Apple, plum and pear.',
      calls: [],
      finish: 'stop',
      findings: ['stream_broken retried'],
    });
    expect(second.requests[0].body).toMatchObject({
      messages: [{ role: 'user' }, { role: 'assistant', content: 'Apple, pl' }],
      continue_final_message: true,
      chat_template_kwargs: { enable_thinking: false },
      max_tokens: 97,
    });
  });
});

test('on the raw route, the prompt ends inside the final message', async () => {
  const prompts: string[] = [];
  const model = (_, { prompt, attempt }) => {
    prompts.push(prompt);
    return attempt === 1 ? dies('Apple, pl') : { harmony: 'um and pear.<|return|>' };
  };
  const { openai } = await setUp({ server: 'trtllm', models: { 'gpt-oss': model } });

  expect(await chat(openai, { model: 'gpt-oss', stream: true })).toMatchObject({ content: 'Apple, plum and pear.' });
  expect(prompts[1]).toMatch(/<\|start\|>assistant<\|channel\|>final<\|message\|>Apple, pl$/);
});

test.each([
  ['Apple, ', ' plum.', 'Apple, plum.'],
  ['Apple, ', 'plum.', 'Apple, plum.'],
  ['if a:\n  ', '\n    b()', 'if a:\n    b()'],
  ['One.\n\n', '\nTwo.', 'One.\n\nTwo.'],
  ['Apple, pl', 'Apple, plum.', 'Apple, plum.'],
  ['The cat sat.', ' The cat ran.', 'The cat sat. The cat ran.'],
  ['Call get', 'Name() now.', 'Call getName() now.'],
  ['All done.', '', 'All done.'],
])('%j and %j are %j', async (start, rest, text) => {
  expect(await continued([dies(start), { content: rest, cut: 1 }])).toMatchObject({ text, code: undefined });
});

describe('a continuation that says the answer again, after a gap', () => {
  const doubtful = [dies('Row on.'), { content: ' Row on. Rest.' }];

  test.each(['Row on. Row on. Rest.', 'Row on. Rest.'])('is settled by a fresh reply, %j', async (content) => {
    const { text, code, sent } = await continued([...doubtful, { content, cut: 1 }], { max_tokens: 100 });
    expect({ text, code }).toEqual({ text: content, code: undefined });
    expect(sent).toEqual([sent[0], expect.objectContaining({ continue_final_message: true }), sent[0]]);
  });

  test('is settled at the server that is still alive', async () => {
    const servers = [
      await deploy('dead', doubtful[0]),
      await deploy('alive', [doubtful[1], { content: 'Row on. Rest.' }]),
    ];
    const gateway = await gatewayFor(
      servers.map(({ deployment }, priority) => ({ ...deployment, adapter: 'vllm', priority })),
    );
    expect(await ask(gateway, { stream: true })).toMatchObject({ text: 'Row on. Rest.' });
    expect(servers.map(({ requests }) => requests.length)).toEqual([1, 2]);
  });

  test.each(['and rest.', 'Row', ' Row on. Rest.', ''])('is an error if the fresh reply is %j', async (content) => {
    const { text, code, sent } = await continued([...doubtful, { content }]);
    expect([text, code, sent.length]).toEqual(['Row on.', 'stream_broken', 3]);
  });
});

test.each([
  ['begins alike, and then differs', 'Apple, pl', { content: 'Apple, pear.' }],
  ['begins another answer', 'Apple, pl', { content: 'Here is some fruit.' }],
  ['begins another answer after a space', 'Apple and ', { content: 'Here is some fruit.' }],
  ['begins another answer after a colon', 'Fruit:', { content: 'Here is some fruit.' }],
  ['has thought again', 'Apple, pl', { reasoning: 'Fruit.', content: 'plums are good.' }],
  ['is filed as reasoning', 'Apple.', { reasoning: ' And plum.' }],
  ['opens a block', 'Apple.', { content: '<think>Hm.</think>Apple.' }],
  ['is empty in mid-sentence', 'Apple, pl', {}],
  ['changes the indentation', 'if a:\n    ', { content: '\n  b()' }],
  ['may be an echo or not', 'ha', { content: 'ha ha' }],
  ['is refused', 'Apple, pl', { error: { status: 400 } }],
])('a continuation that %s is an error, and none of it is sent', async (_, text, second) => {
  expect(await continued([dies(text), { ...second, cut: 1 }])).toMatchObject({ text, code: 'stream_broken' });
});

test.each([
  ['under a grammar', { response_format: { type: 'json_object' } }, {}],
  ["under the server's own grammar", { structured_outputs: { regex: '.*' } }, {}],
  ['with logprobs', { logprobs: true }, {}],
  ['with resume off', {}, { model: { recovery: { resume: false } } }],
  ['under observe', {}, { model: { mode: 'observe' } }],
  ['on a server that cannot', {}, { server: 'ollama' }],
  ['on SGLang, for a model that always thinks', {}, { server: 'sglang', model: { family: 'kimi' } }],
])('an answer is not continued %s', async (_, request, setup) => {
  const { code, sent } = await continued([dies('{"a": "Apple, pl'), { content: 'um"}' }], request, setup);
  expect([code, sent.length]).toEqual(['stream_broken', 1]);
});

test('only a deployment that can continue is asked to, and never another model', async () => {
  const able = await deploy('able', [dies('Apple, pl'), dies('um an'), { content: 'd pear.' }]);
  const unable = await deploy('unable');
  const gateway = await gatewayFor([
    { ...able.deployment, adapter: 'vllm' },
    { ...unable.deployment, priority: 1 },
  ]);

  expect(await ask(gateway, { stream: true })).toMatchObject({ text: 'Apple, plum and pear.' });
  expect(unable.requests).toEqual([]);
});

test("a client's own prefill and the answer are one turn", async () => {
  const messages = [
    { role: 'user', content: 'Fruit?' },
    { role: 'assistant', content: 'I like' },
  ];
  const { text, sent } = await continued([dies(' apple, pl'), { content: 'um.' }], {
    messages,
    continue_final_message: true,
  });
  expect([text, sent[1].messages!.slice(1)]).toEqual([
    ' apple, plum.',
    [{ role: 'assistant', content: 'I like apple, pl' }],
  ]);
});

test('a call that was quoted across the break is not run, and one that the break cut is written anew', async () => {
  const markup = `<tool_call>\n${JSON.stringify(READ)}\n</tool_call>`;
  const through = async (replies) =>
    APIS[0].ask((await setUp({ models: { qwen3: replies } })).gateway, { model: 'qwen3', tools, stream: true });

  expect(await through([dies('Like so:\n```\n'), { content: `\n${markup}\n\`\`\`` }])).toMatchObject({
    content: `Like so:\n\`\`\`\n${markup}\n\`\`\``,
    calls: [],
  });
  expect(await through([dies(`I will look.\n${markup.slice(0, 30)}`), { content: `\n${markup}` }])).toMatchObject({
    content: 'I will look.',
    calls: [READ],
  });
});

test('a reply that broke off in a call does not end without one', async () => {
  const first = { content: 'I will look.', calls: [READ], ending: 'eof' };
  expect(await continued([first, {}], { tools })).toMatchObject({ text: 'I will look.', code: 'stream_broken' });
});

test('usage is of the one reply, and both attempts are charged', async () => {
  const second = { content: 'and pear.', usage: { prompt_tokens: 24, completion_tokens: 3 } };
  const { openai, gateway } = await setUp({ models: { qwen3: [dies('Apple and plum, '), second] } });

  const { usage } = await chat(openai, { model: 'qwen3', stream: true });
  expect(usage).toMatchObject({ prompt_tokens: 20, completion_tokens: 7 });
  expect(await gateway.metric('telltale_tokens_total', { type: 'completion', use: 'delivered' })).toBe(7);
});
