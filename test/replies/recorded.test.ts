import { describe, expect, test } from 'vitest';
import { Recording } from '../servers/recording.js';
import { SET_UP_NAMES, SET_UPS } from '../servers/set-ups.js';
import { CASES, conformance, titleOf } from '../servers/suite.js';
import { Tap } from '../servers/tap.js';
import { chat } from '../support/ask.js';
import { setUp } from '../support/gateway.js';

describe.each(SET_UP_NAMES)('as recorded from %s', (name) => {
  const recording = Recording.read(name);
  const { adapter, model } = SET_UPS[name];
  conformance(name, async (title) => ({
    tap: await Tap.open(recording.replay(title)),
    deployment: { adapter, model },
  }));
});

const THOUGHT = 'Japan has its government in Tokyo.';

test.each([
  ['reasoning that the server has split is left alone', { reasoning: `${THOUGHT}\n`, content: 'Tokyo.' }],
  [
    'reasoning in the content is split off',
    { reasoning: THOUGHT, content: 'Tokyo.', findings: ['reasoning_in_content repaired'] },
  ],
  ["a continuation of the caller's words is left alone", { content: ' Tokyo.' }],
  [
    'a limit that thinking spends still gives an answer',
    {
      reasoning: 'Japan has its government in Tokyo',
      content: '\nJapan.',
      findings: ['reasoning_exhausted retried'],
      attempts: 2,
    },
  ],
  ['a tool call arrives', { calls: [{ name: 'clock', arguments: '{"city": "Oslo"}' }], finish: 'tool_calls' }],
  ['a call that the limit cut is withheld', { finish: 'length', findings: ['tool_call_truncated flagged'] }],
])("to the letter, in llama-server's recorded stream: %s", async (name, expected) => {
  const [_direct, ...tries] = Recording.read('llamacpp').of(titleOf(name, true));
  const model = 'qwen3.5';
  const { openai } = await setUp({
    server: 'llamacpp',
    models: { [model]: tries.map(({ body }) => ({ verbatim: body })) },
  });

  const reply = await chat(openai, { ...CASES[name].request, model, stream: true });
  expect(reply).toMatchObject({
    reasoning: '',
    content: '',
    calls: [],
    finish: 'stop',
    findings: [],
    ...expected,
  });
});
