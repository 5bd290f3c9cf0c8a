import type { Family } from '#core';
import { DIALECT_NAMES, type DialectName } from './dialects.js';

type Row = Omit<Family, 'name' | 'dialects'> & { dialects: readonly DialectName[] };

const THINK = { opener: '<think>', closer: '</think>' };
/** These share `<tool_call>`, and a model slips from one into another when a prompt shows it. */
const TOOL_CALL_TAG = ['hermes', 'qwen-xml', 'glm'] as const;
const CHATML_ENDS = ['<|im_end|>', '<|im_start|>', '<|endoftext|>'];

/** A switch made of template variables. They must be real booleans: templates test `is false`. */
function switchedBy(...variables: string[]): Pick<Row, 'thinking_on' | 'thinking_off'> {
  const set = (value: boolean): Row['thinking_on'] => ({
    chat_template_kwargs: Object.fromEntries(variables.map((variable) => [variable, value])),
  });
  return { thinking_on: set(true), thinking_off: set(false) };
}

const plain = { thinking: 'never', prompt_opens_after: [], history: ['developer_as_system'] } satisfies Partial<Row>;
const qwen = { ...plain, dialects: TOOL_CALL_TAG, end_tokens: CHATML_ENDS } satisfies Row;
const qwenHybrid = { ...qwen, markers: THINK, thinking: 'on', ...switchedBy('enable_thinking') } satisfies Row;
const deepseek = {
  ...plain,
  markers: THINK,
  prompt_opens_after: ['user'],
  dialects: ['deepseek-r1', 'deepseek-v3.1', 'deepseek-dsml'],
  end_tokens: ['<｜end▁of▁sentence｜>', '<｜User｜>', '<｜Assistant｜>'],
} satisfies Row;

export const FAMILY_TABLE = {
  qwen3: qwenHybrid,
  'qwen3.5': {
    ...qwenHybrid,
    prompt_opens_after: ['user', 'tool'],
    history: ['developer_as_system', 'single_system', 'user_required'],
  },
  'qwen3-thinking': { ...qwen, markers: THINK, thinking: 'always', prompt_opens_after: ['user', 'tool'] },
  'qwen3-coder': qwen,
  'deepseek-r1': { ...deepseek, thinking: 'always' },
  'deepseek-v3': { ...deepseek, thinking: 'off', ...switchedBy('thinking', 'enable_thinking') },
  glm: {
    ...plain,
    markers: THINK,
    thinking: 'on',
    ...switchedBy('enable_thinking'),
    dialects: TOOL_CALL_TAG,
    end_tokens: ['<|user|>', '<|observation|>', '<|endoftext|>'],
  },
  kimi: {
    ...plain,
    markers: THINK,
    thinking: 'always',
    dialects: ['kimi'],
    end_tokens: ['<|im_end|>', '<|im_user|>', '<|im_assistant|>', '<|im_middle|>'],
    history: ['developer_as_system', 'function_index_ids'],
  },
  minimax: {
    markers: THINK,
    thinking: 'always',
    prompt_opens_after: ['user', 'tool'],
    dialects: ['minimax'],
    end_tokens: ['[e~[', ']~b]'],
    history: ['developer_as_system', 'single_system', 'orphan_results_as_user'],
  },
  mistral: {
    ...plain,
    markers: { opener: '[THINK]', closer: '[/THINK]' },
    thinking: 'unknown',
    dialects: ['mistral'],
    end_tokens: ['</s>', '[INST]'],
    history: ['developer_as_system', 'single_system', 'no_empty_assistant', 'alternating_roles', 'nine_character_ids'],
  },
  gemma4: {
    ...plain,
    markers: { opener: '<|channel>thought', closer: '<channel|>' },
    thinking: 'off',
    ...switchedBy('enable_thinking'),
    prompt_opens_after: ['tool'],
    dialects: ['gemma'],
    end_tokens: ['<turn|>', '<|turn>', '<|tool_response>'],
    history: ['developer_as_system', 'orphan_results_as_user'],
  },
  llama3: {
    ...plain,
    dialects: ['llama'],
    end_tokens: ['<|eot_id|>', '<|eom_id|>', '<|start_header_id|>'],
    history: ['developer_as_system', 'user_required', 'one_call_per_turn'],
  },
  'seed-oss': {
    ...plain,
    markers: { opener: '<seed:think>', closer: '</seed:think>' },
    thinking: 'on',
    thinking_on: { chat_template_kwargs: { thinking_budget: -1 } },
    thinking_off: { chat_template_kwargs: { thinking_budget: 0 } },
    dialects: ['seed'],
    end_tokens: ['<seed:eos>', '<seed:bos>'],
  },
  'gpt-oss': {
    ...plain,
    harmony: true,
    thinking: 'always',
    thinking_off: { reasoning_effort: 'low' },
    efforts: { none: 'low', minimal: 'low', xhigh: 'high', max: 'high' },
    dialects: ['harmony'],
    end_tokens: ['<|return|>', '<|call|>', '<|end|>', '<|endoftext|>'],
    history: ['developer_as_system', 'single_system', 'orphan_results_as_user'],
  },
  // A model that is not known gets whatever is unmistakable in any family, and the two most common switches.
  generic: {
    ...plain,
    markers: THINK,
    thinking: 'unknown',
    ...switchedBy('enable_thinking', 'thinking'),
    dialects: DIALECT_NAMES,
    end_tokens: [...CHATML_ENDS, '<|eot_id|>', '<|eom_id|>', '<｜end▁of▁sentence｜>', '<|return|>', '<turn|>'],
  },
} satisfies Record<string, Row>;

export type BuiltInFamilyName = keyof typeof FAMILY_TABLE;
