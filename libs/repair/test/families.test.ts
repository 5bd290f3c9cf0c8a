import { describe, expect, test } from 'vitest';
import { BUILT_IN_FAMILY_NAMES } from '../../families/src/index.js';
import { inspect, outcome } from './support.js';

const THINK = ['<think>', '</think>'];
const CHATML = ['<|im_end|>', '<|im_start|>', '<|endoftext|>'];
const DEEPSEEK = ['<｜end▁of▁sentence｜>', '<｜User｜>', '<｜Assistant｜>'];

/** As the models write them: the markers around reasoning, and the tokens that end a turn. */
const WRITTEN = {
  qwen3: [THINK, CHATML],
  'qwen3.5': [THINK, CHATML],
  'qwen3-thinking': [THINK, CHATML],
  'qwen3-coder': [undefined, CHATML],
  'deepseek-r1': [THINK, DEEPSEEK],
  'deepseek-v3': [THINK, DEEPSEEK],
  glm: [THINK, ['<|user|>', '<|observation|>']],
  kimi: [THINK, ['<|im_end|>', '<|im_user|>', '<|im_assistant|>', '<|im_middle|>']],
  minimax: [THINK, ['[e~[', ']~b]']],
  mistral: [
    ['[THINK]', '[/THINK]'],
    ['</s>', '[INST]'],
  ],
  gemma4: [
    ['<|channel>thought\n', '<channel|>'],
    ['<turn|>', '<|turn>', '<|tool_response>'],
  ],
  llama3: [undefined, ['<|eot_id|>', '<|eom_id|>', '<|start_header_id|>']],
  'seed-oss': [
    ['<seed:think>', '</seed:think>'],
    ['<seed:eos>', '<seed:bos>'],
  ],
  'gpt-oss': [undefined, ['<|return|>', '<|call|>', '<|end|>']],
  generic: [THINK, ['<|im_end|>', '<|eot_id|>']],
};
const rows = Object.entries(WRITTEN).map(([family, [markers, ends]]) => ({ family, markers, ends }));

test('every family is tested', () => {
  expect(Object.keys(WRITTEN)).toEqual(BUILT_IN_FAMILY_NAMES);
});

describe.each(rows.filter(({ markers }) => markers))('reasoning, as $family', ({ family, markers: [open, close] }) => {
  const split = outcome({ reasoning: 'Hm.\n\n  So.', content: 'Hi', findings: ['reasoning_in_content'] });

  test.each([
    ['opened by the model', { content: `${open}Hm.\n\n  So.\n${close}\n\nHi` }, split],
    ['opened by the prompt', { known: { promptOpens: true }, content: `Hm.\n\n  So.${close}Hi` }, split],
    [
      'closed twice',
      { reasoning: 'Hm.', content: `${close}Hi` },
      outcome({ content: 'Hi', findings: ['stray_marker'] }),
    ],
    ['cut', { content: `${open}Hm.`, finish: 'length' }, { reasoning: 'Hm.', fault: 'reasoning_exhausted' }],
    ['spoken of', { content: `From ${open} to ${close}.` }, outcome({ content: `From ${open} to ${close}.` })],
  ])('%s', (_, reply, expected) => {
    expect(inspect({ family, ...reply })).toMatchObject(expected);
  });
});

test.each(rows.filter(({ markers }) => !markers))('$family has no reasoning block to split', ({ family }) => {
  const content = '<think>Hm.</think>Hi';
  expect(inspect({ family, content })).toMatchObject(outcome({ content }));
});

describe.each(rows.flatMap(({ family, ends }) => ends.map((end) => ({ family, end }))))(
  '$end, as $family',
  ({ family, end }) => {
    test('is dropped at the very end', () => {
      expect(inspect({ family, content: `Hi${end}` })).toMatchObject(
        outcome({ content: 'Hi', findings: ['stray_marker'] }),
      );
    });

    test('stays anywhere else', () => {
      const content = `${end} ends a turn, like \`${end}\``;
      expect(inspect({ family, content })).toMatchObject(outcome({ content }));
    });
  },
);
