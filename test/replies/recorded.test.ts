import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { REQUESTS } from '../live/requests.js';
import { chat } from '../support/ask.js';
import { setUp } from '../support/gateway.js';

const recorded = (name) => ({
  verbatim: readFileSync(new URL(`../fixtures/recorded/${name}.sse`, import.meta.url), 'utf8'),
});
const THOUGHT = 'Japan has its government in Tokyo.';

test.each([
  ['split', { reasoning: `${THOUGHT}\n`, content: 'Tokyo.' }],
  ['unsplit', { reasoning: THOUGHT, content: 'Tokyo.', findings: ['reasoning_in_content repaired'] }],
  ['prefill', { content: ' Tokyo.' }],
  [
    'spent',
    {
      reasoning: 'Japan has its government in Tokyo',
      content: '\nJapan.',
      findings: ['reasoning_exhausted retried'],
      attempts: 2,
    },
  ],
  ['call', { calls: [{ name: 'clock', arguments: '{"city": "Oslo"}' }], finish: 'tool_calls' }],
  ['cut-call', { finish: 'length', findings: ['tool_call_truncated flagged'] }],
])("llama-server's recorded reply '%s'", async (name, expected) => {
  const model = 'qwen3.5';
  const models = {
    [model]: (_, { thinking, attempt }) => recorded(attempt > 1 && !thinking ? `${name}-thinking-off` : name),
  };
  const { openai } = await setUp({ server: 'llamacpp', models });

  const reply = await chat(openai, { ...REQUESTS[name], model, stream: true });
  expect(reply).toMatchObject({
    reasoning: '',
    content: '',
    calls: [],
    finish: 'stop',
    findings: [],
    ...expected,
  });
});
