// The shapes of conversation that templates lose or refuse. Each has a fixed sample, whose marker words must all arrive.
import { type ChatBody, type ChatMessage, type Fields, isTextOnly } from '#engine/protocol';
import type { AdaptationName, Scope } from './adaptations.js';
import {
  assistant,
  bare,
  calls,
  developer,
  type Mark,
  object,
  parts,
  result,
  root,
  type SampleParts,
  sampleStep,
  system,
  text,
  user,
} from './samples.js';
import { type SchemaFeature, usesFeature } from './tool-schemas.js';

type Fix = readonly AdaptationName[];

export interface Shape extends Scope, SampleParts {
  /** What it is, for errors and for `doctor`. */
  name: string;
  isIn(body: ChatBody): boolean;
  /** What to try first if the sample does not arrive, from the smallest change to the largest. */
  fixes: readonly Fix[];
}

const AS_TEXT = ['calls_as_text', 'results_as_user'] as const;

/** What to try after a shape's own fixes. A shape may also make a template lose the system message or the tools. */
export const GENERAL_FIXES: readonly Fix[] = [
  ['system_as_user'],
  ['tools_in_prompt'],
  ['results_as_user'],
  ['calls_as_text'],
  AS_TEXT,
  [...AS_TEXT, 'system_as_user'],
  ['tools_only_in_prompt', ...AS_TEXT],
  ['tools_only_in_prompt', ...AS_TEXT, 'single_system', 'system_as_user'],
  ['tools_only_in_prompt', 'transcript_as_user'],
];

const isInstruction = ({ role }: ChatMessage): boolean => role === 'system' || role === 'developer';
const isInParts = (message: ChatMessage): boolean => Array.isArray(message.content) && isTextOnly(message);
const hasCalls = (message?: ChatMessage): boolean => Boolean(message?.tool_calls?.length);
const some =
  (test: (message: ChatMessage, before: ChatMessage | undefined) => boolean) =>
  ({ messages }: ChatBody): boolean => {
    let before: ChatMessage | undefined;
    for (const message of messages) {
      if (test(message, before)) return true;
      before = message;
    }
    return false;
  };
const inTurns = (turn: (message: ChatMessage) => boolean): Pick<Shape, 'isIn' | 'turn'> => ({ isIn: some(turn), turn });
const follows = (role: string, ...earlier: string[]): Shape['isIn'] =>
  some((one, before) => one.role === role && before !== undefined && earlier.includes(before.role));

const SCHEMA_FIXES: readonly Fix[] = [['schema_in_description'], ['plain_schema']];

function schema(name: string, feature: SchemaFeature, parameters: (mark: Mark) => Fields, ...fixes: Fix[]): Shape {
  return {
    name,
    feature,
    isIn: (body) => usesFeature(body, feature),
    tool: (mark) => ({ description: 'Does a thing.', parameters: parameters(mark) }),
    fixes: [...fixes, ...SCHEMA_FIXES],
  };
}

/** A request is fixed for each of its shapes in this order. A fix may create a later shape, but never an earlier one. */
export const SHAPES: readonly Shape[] = [
  {
    name: 'tools',
    isIn: ({ tools }) => Boolean(tools?.length),
    fixes: [['tools_in_prompt'], ['tools_only_in_prompt']],
  },
  { ...schema('a tool with no description or parameters', 'bare', () => ({}), ['complete_tools']), tool: () => ({}) },
  {
    ...schema('the description of a whole schema', 'described', () => ({}), ['description_in_tool']),
    tool: (mark) => ({
      description: 'Does a thing.',
      parameters: { ...object({ a: text('A.') }), description: mark() },
    }),
  },
  schema(
    'a schema with $ref',
    'reference',
    (mark) => root({ who: { $ref: '#/$defs/Who' } }, { $defs: { Who: object({ [mark()]: text(mark()) }) } }),
    ['inline_references'],
  ),
  schema('a union in a schema', 'union', (mark) => {
    const either = (keyword: string): Fields => ({
      [keyword]: [object({ [mark()]: text('A.') }), { type: 'string', enum: [mark()] }, { type: 'null' }],
    });
    return root({ any: either('anyOf'), one: either('oneOf') });
  }),
  schema('a list of types in a schema', 'type_list', (mark) =>
    root({ [mark()]: { type: ['string', 'null'], description: mark() } }),
  ),
  schema('an array in a schema', 'array', (mark) => {
    const list = (items: Fields): Fields => ({ type: 'array', description: 'A list.', items });
    return root({
      rows: list(object({ [mark()]: { ...text(mark()), enum: [mark()] } })),
      tags: list({ ...text(mark()), enum: [mark()] }),
      grid: list(list(bare({ [mark()]: text('A.') }))),
    });
  }),
  schema('a nested object in a schema', 'object', (mark) =>
    root({
      outer: object({ [mark()]: text(mark()), inner: bare({ [mark()]: { ...text('A.'), enum: [mark()] } }) }),
    }),
  ),
  schema('a map in a schema', 'map', (mark) =>
    root({ rows: { type: 'object', description: 'A map.', additionalProperties: object({ [mark()]: text('A.') }) } }),
  ),
  schema('an enum in a schema', 'enum', (mark) => root({ kind: { ...text('A kind.'), enum: [mark(), mark()] } })),
  schema('a constraint or default in a schema', 'constraint', (mark) =>
    root({ code: { ...text('A code.'), pattern: mark(), default: mark() } }),
  ),
  schema('a parameter that is named like a keyword', 'keyword_name', (mark) =>
    root({ description: text(mark()), type: text(mark()) }),
  ),
  schema(
    'a parameter with no type or description',
    'untyped',
    (mark) => root({ [mark()]: { type: 'string' }, [mark()]: { description: 'Anything.' } }),
    ['complete_tools'],
  ),
  {
    name: 'a developer message',
    isIn: some(({ role }) => role === 'developer'),
    turns: (mark) => [developer(mark()), user(mark())],
    fixes: [['developer_as_system']],
  },
  {
    name: 'a developer message in mid-conversation',
    isIn: some((one, before) =>
      one.role === 'developer'
        ? before !== undefined && before.role !== 'system'
        : one.role === 'system' && before?.role === 'developer',
    ),
    turns: (mark) => [
      developer(mark()),
      developer(mark()),
      user(mark()),
      assistant(mark()),
      developer(mark()),
      user(mark()),
    ],
    fixes: [['developer_as_system']],
  },
  {
    // A server may turn it into a system message, which some templates lose only in this place.
    name: 'a developer message after a user message or a result',
    isIn: follows('developer', 'user', 'tool'),
    turns: (mark) => [user(mark()), developer(mark()), assistant(mark()), ...sampleStep(mark), developer(mark())],
    fixes: [['developer_as_system']],
  },
  {
    name: 'a developer message in a conversation with calls',
    isIn: ({ messages }) => messages[0]?.role === 'developer' && messages.some(hasCalls),
    turns: (mark) => [developer(mark()), ...sampleStep(mark)],
    fixes: [['developer_as_system']],
  },
  {
    name: 'a system message after a tool result',
    isIn: follows('system', 'tool'),
    turns: (mark) => [...sampleStep(mark), system(mark())],
    fixes: [['single_system']],
  },
  {
    name: 'a system message after a user message',
    isIn: follows('system', 'user'),
    turns: (mark) => [user(mark()), system(mark()), assistant(mark()), user(mark()), system(mark())],
    fixes: [['single_system']],
  },
  {
    name: 'a system message in mid-conversation',
    isIn: some((one, before) => one.role === 'system' && before !== undefined && !isInstruction(before)),
    turns: (mark) => [user(mark()), assistant(mark()), system(mark()), user(mark())],
    fixes: [['single_system']],
  },
  {
    name: 'several system messages',
    isIn: follows('system', 'system'),
    turns: (mark) => [system(mark()), system(mark()), user(mark())],
    fixes: [['single_system']],
  },
  {
    name: 'a system message in parts',
    isIn: some((one) => isInstruction(one) && isInParts(one)),
    turns: (mark) => [system(parts(mark)), user(mark())],
    fixes: [['text_parts_as_string']],
  },
  {
    name: 'content in parts',
    isIn: some((one) => !isInstruction(one) && isInParts(one)),
    turns: (mark) => [
      user(parts(mark)),
      assistant(parts(mark)),
      user(mark()),
      calls(mark, [1]),
      result(1, parts(mark)),
    ],
    fixes: [['text_parts_as_string']],
  },
  {
    name: 'a tool result with no call',
    isIn: some((one, before) => one.role === 'tool' && before?.role !== 'tool' && !hasCalls(before)),
    turns: (mark) => [result(1, mark()), assistant(mark()), user(mark()), assistant(mark()), result(2, mark())],
    fixes: [['orphan_results_as_user']],
  },
  {
    name: 'a conversation with no user message',
    isIn: ({ messages }) => !messages.some(({ role }) => role === 'user'),
    turns: () => [],
    fixes: [['user_required']],
  },
  {
    name: 'a call before any user message',
    isIn: ({ messages }) => hasCalls(messages.find((one) => !isInstruction(one))),
    turns: (mark) => sampleStep(mark).slice(1),
    fixes: [['user_required']],
  },
  {
    name: 'an empty assistant message',
    isIn: some((one) => one.role === 'assistant' && !one.content && !hasCalls(one)),
    turns: (mark) => [user(mark()), assistant(null), user(mark())],
    fixes: [['empty_content'], ['no_empty_assistant']],
  },
  {
    // Many templates leave out the model's own words there by design, so only the call has to arrive.
    name: 'a call beside text',
    ...inTurns((one) => hasCalls(one) && Boolean(one.content)),
    turns: (mark) => [user(mark()), calls(mark, [1], 'I will look.'), result(1, mark())],
    fixes: [['calls_as_text']],
  },
  {
    name: 'parallel calls',
    ...inTurns(({ tool_calls: made }) => (made?.length ?? 0) > 1),
    turns: (mark) => [user(mark()), calls(mark, [1, 2]), result(1, mark()), result(2, mark())],
    fixes: [['one_call_per_turn']],
  },
  {
    name: 'a call after a result',
    isIn: some((one, before) => hasCalls(one) && before?.role === 'tool'),
    turns: (mark) => [...sampleStep(mark), calls(mark, [2]), result(2, mark())],
    fixes: [],
  },
  {
    name: 'calls in an earlier turn',
    isIn: ({ messages }) => {
      const first = messages.findIndex(hasCalls);
      return first >= 0 && first < messages.findLastIndex(({ role }) => role === 'user');
    },
    turns: (mark) => [...sampleStep(mark), assistant(mark()), user(mark()), calls(mark, [2]), result(2, mark())],
    fixes: [],
  },
  {
    name: 'a user message after a tool result',
    isIn: follows('user', 'tool'),
    turns: (mark) => [...sampleStep(mark), user(mark())],
    fixes: [['alternating_roles']],
  },
  {
    name: 'calls and their results',
    isIn: some(hasCalls),
    turns: (mark) => [user(mark()), calls(mark, [1], null, mark()), result(1, mark())],
    fixes: [['empty_content'], ['nine_character_ids'], ['function_index_ids'], ['empty_content', 'nine_character_ids']],
  },
  {
    name: 'an assistant message before any user message',
    isIn: ({ messages }) => messages.find((one) => !isInstruction(one))?.role === 'assistant',
    turns: (mark) => [assistant(mark()), user(mark())],
    fixes: [['alternating_roles']],
  },
  {
    name: 'two user messages in a row',
    isIn: follows('user', 'user'),
    turns: (mark) => [user(mark()), user(mark())],
    fixes: [['merge_neighbours']],
  },
  {
    name: 'two assistant messages in a row',
    isIn: follows('assistant', 'assistant'),
    turns: (mark) => [user(mark()), assistant(mark()), assistant(mark()), user(mark())],
    fixes: [['merge_neighbours']],
  },
  {
    name: 'earlier turns',
    isIn: follows('user', 'assistant'),
    turns: (mark) => [user(mark()), assistant(mark()), user(mark()), assistant(mark()), user(mark())],
    fixes: [],
  },
  { name: 'a system message', isIn: ({ messages }) => messages[0]?.role === 'system', fixes: [] },
];
