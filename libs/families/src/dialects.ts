// The forms in which models write a tool call as text.
import type { Family } from '#core';

/** Arguments written as one tag each. */
export interface Tags {
  keyStart: string;
  keyEnd: string;
  /** What may stand between key and value, each with whether it says that the value is a string. */
  valueStarts?: Record<string, boolean | undefined>;
  valueEnd: string;
  /** A newline stands at each end of a value. */
  padded?: boolean;
}

/**
 * One way to write a call: `wrapper lead NAME link ARGUMENTS closers`. White space may stand between any two pieces,
 * and only `lead` is required.
 */
export interface CallForm {
  wrapper?: string[];
  lead: string[];
  link?: (string | RegExp)[];
  /**
   * `envelope` is JSON that holds the name too; `braces` is JSON with bare keys and marked strings; `keywords` is
   * Python's `.call(key="value")`.
   */
  arguments: 'json' | 'envelope' | 'braces' | 'keywords' | Tags;
  closers: string[];
}

const CALL_ID = /\w*/y;
const PARAMETER = { keyStart: '<parameter=', keyEnd: '>', valueEnd: '</parameter>' };
const FUNCTION = { lead: ['<function='], link: ['>'] };
const DEEPSEEK = {
  wrapper: ['<｜tool▁calls▁begin｜>'],
  arguments: 'json',
  closers: ['<｜tool▁call▁end｜>', '<｜tool▁calls▁end｜>'],
} satisfies Partial<CallForm>;

const DIALECTS = {
  hermes: [
    { lead: ['<tool_call>'], arguments: 'envelope', closers: ['</tool_call>'] },
    { lead: ['<tool_call>', '```json'], arguments: 'envelope', closers: ['```', '</tool_call>'] },
  ],
  'qwen-xml': [
    {
      ...FUNCTION,
      wrapper: ['<tool_call>'],
      arguments: { ...PARAMETER, padded: true },
      closers: ['</function>', '</tool_call>'],
    },
  ],
  seed: [
    { ...FUNCTION, wrapper: ['<seed:tool_call>'], arguments: PARAMETER, closers: ['</function>', '</seed:tool_call>'] },
  ],
  glm: [
    {
      lead: ['<tool_call>'],
      arguments: {
        keyStart: '<arg_key>',
        keyEnd: '</arg_key>',
        valueStarts: { '<arg_value>': undefined },
        valueEnd: '</arg_value>',
      },
      closers: ['</tool_call>'],
    },
  ],
  'deepseek-r1': [
    {
      ...DEEPSEEK,
      lead: ['<｜tool▁call▁begin｜>', 'function', '<｜tool▁sep｜>'],
      link: ['```', 'json'],
      closers: ['```', ...DEEPSEEK.closers],
    },
  ],
  'deepseek-v3.1': [{ ...DEEPSEEK, lead: ['<｜tool▁call▁begin｜>'], link: ['<｜tool▁sep｜>'] }],
  'deepseek-dsml': [
    {
      wrapper: ['<｜DSML｜function_calls>'],
      lead: ['<｜DSML｜invoke', 'name="'],
      link: ['"', '>'],
      arguments: {
        keyStart: '<｜DSML｜parameter name="',
        keyEnd: '"',
        valueStarts: { 'string="true">': true, 'string="false">': false, '>': undefined },
        valueEnd: '</｜DSML｜parameter>',
      },
      closers: ['</｜DSML｜invoke>', '</｜DSML｜function_calls>'],
    },
  ],
  kimi: [
    {
      wrapper: ['<|tool_calls_section_begin|>'],
      lead: ['<|tool_call_begin|>'],
      link: ['<|tool_call_argument_begin|>'],
      arguments: 'json',
      closers: ['<|tool_call_end|>', '<|tool_calls_section_end|>'],
    },
  ],
  minimax: [
    {
      wrapper: ['<minimax:tool_call>'],
      lead: ['<invoke', 'name="'],
      link: ['"', '>'],
      arguments: { keyStart: '<parameter name="', keyEnd: '">', valueEnd: '</parameter>' },
      closers: ['</invoke>', '</minimax:tool_call>'],
    },
  ],
  mistral: [
    { lead: ['[TOOL_CALLS]'], arguments: 'envelope', closers: [] },
    { lead: ['[TOOL_CALLS]'], link: ['[CALL_ID]', CALL_ID, '[ARGS]'], arguments: 'json', closers: [] },
  ],
  gemma: [{ lead: ['<|tool_call>', 'call:'], arguments: 'braces', closers: ['<tool_call|>'] }],
  llama: [
    { lead: ['<|python_tag|>'], arguments: 'envelope', closers: [] },
    { lead: ['<|python_tag|>'], arguments: 'keywords', closers: [] },
    { ...FUNCTION, arguments: 'json', closers: ['</function>'] },
  ],
  harmony: [
    {
      wrapper: ['<|start|>', 'assistant', '<|channel|>', 'commentary', 'analysis'],
      lead: ['to='],
      link: ['<|channel|>', 'commentary', 'analysis', '<|constrain|>', 'json', 'code', '<|message|>'],
      arguments: 'json',
      closers: ['<|call|>', '<|end|>'],
    },
  ],
} satisfies Record<string, CallForm[]>;

export type DialectName = keyof typeof DIALECTS;
export const DIALECT_NAMES = Object.keys(DIALECTS) as readonly DialectName[];

/** A piece that no prose would hold, as against a word such as `json`. */
export function isMarker(piece: string): boolean {
  return /^[<[]./.test(piece);
}

/** Any model that calls tools may write Hermes, since that is what fine-tunes and servers' stock templates teach. */
export function formsOf({ dialects }: Family): CallForm[] {
  const names = new Set(dialects.length > 0 ? [...dialects, 'hermes'] : []);
  return [...names].flatMap((name): CallForm[] => DIALECTS[name as DialectName]);
}

/** The markers that open and close a call in this form. */
export function wrappingOf(form: CallForm): string[] {
  return [...startsOf(form), ...form.closers.filter(isMarker)];
}

/** The markers with which a call in this form can begin. */
export function startsOf({ wrapper = [], lead }: CallForm): string[] {
  return [...wrapper, ...lead.slice(0, 1)].filter(isMarker);
}

/** The tokens that stand round a string in the family's calls, in place of quotes. */
export function quoteTokensOf(family: Family): string[] {
  return formsOf(family).some((form) => form.arguments === 'braces') ? ['<|"|>'] : [];
}

/** The markup with which the family's tagged forms start this parameter. */
export function parameterOpenersOf(family: Family, key: string): string[] {
  const tags = formsOf(family).flatMap((form) => (typeof form.arguments === 'object' ? form.arguments : []));
  return [...new Set(tags.map(({ keyStart, keyEnd }) => keyStart + key + keyEnd))];
}
