import { expect, test } from 'vitest';
import { setUp } from './support/gateway.js';

const model = 'deepseek-r1';
const messages = [{ role: 'user', content: 'A colour?' }];

test('once a server has sent a reasoning field, its content is the answer', async () => {
  const replies = [{ reasoning: 'Hm.', content: 'Green.' }, { content: 'Blue.' }];
  const { openai } = await setUp({ server: 'sglang', models: { [model]: replies } });
  await openai.chat.completions.create({ model, messages });

  const { choices, telltale } = await openai.chat.completions.create({ model, messages });
  expect(choices[0].message.content).toBe('Blue.');
  expect([choices[0].message.reasoning_content, telltale]).toEqual([undefined, undefined]);
});

test('a block in content, which a user can ask for, teaches nothing about the server', async () => {
  const replies = [{ content: '<think>Hm.</think>Green.' }, { content: 'Hm.</think>Blue.' }];
  const { openai } = await setUp({ server: 'sglang', models: { [model]: replies } });
  await openai.chat.completions.create({ model, messages });

  const { choices } = await openai.chat.completions.create({ model, messages });
  expect(choices[0].message).toMatchObject({ reasoning_content: 'Hm.', content: 'Blue.' });
});

test('no character of an answer can end a line of the stream', async () => {
  const content = 'a\u0085b\u2028c\u2029d';
  const { gateway } = await setUp({ models: { llama3: { content } } });
  const stream = await (await gateway.post('/v1/chat/completions', { model: 'llama3', messages, stream: true })).text();

  const lines = stream.split(/[\n\u0085\u2028\u2029]/).filter((line) => line.startsWith('data: {'));
  expect(lines.map((line) => JSON.parse(line.slice(6)).choices[0].delta.content ?? '').join('')).toBe(content);
});
