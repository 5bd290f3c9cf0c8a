// Builds the conversations that probes send. They hold no user's text, only marker words that must all reach the prompt.
import { type ChatBody, type ChatMessage, type ChatTool, type Fields } from '#engine/protocol';

/** Returns a new marker word. */
export type Mark = () => string;

export interface SampleParts {
  /** The sample's turns, which follow its system message. The default is one user message. */
  turns?(mark: Mark): ChatMessage[];
  /** The sample's tool, which is offered beside a plain one. */
  tool?(mark: Mark): Omit<ChatTool['function'], 'name'>;
}

const SAMPLE_TOOL = 'look_up';
const PIXEL =
  'data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAACAAAAAgAQAAAABbAUdZAAAADElEQVR42mNgGNwAAACgAAFhJX1HAAAAAElFTkSuQmCC';
export const SAMPLE_PICTURE = { type: 'image_url', image_url: { url: PIXEL } };

const said =
  (role: string) =>
  (content: ChatMessage['content']): ChatMessage => ({ role, content });
export const [system, developer, user, assistant] = [
  said('system'),
  said('developer'),
  said('user'),
  said('assistant'),
];
export const parts = (mark: Mark): ChatMessage['content'] =>
  [mark(), mark()].map((word) => ({ type: 'text', text: word }));
const idOf = (number: number): string => `call_sample_of_an_id_${number}`;
export const result = (number: number, content: ChatMessage['content']): ChatMessage => ({
  role: 'tool',
  tool_call_id: idOf(number),
  content,
});

export function calls(mark: Mark, numbers: number[], content: string | null = null, name = SAMPLE_TOOL): ChatMessage {
  const call = (number: number): NonNullable<ChatMessage['tool_calls']>[number] => ({
    id: idOf(number),
    type: 'function',
    function: { name, arguments: JSON.stringify({ query: mark() }) },
  });
  return { role: 'assistant', content, tool_calls: numbers.map(call) };
}

/** A question, a call and its result. */
export const sampleStep = (mark: Mark): ChatMessage[] => [user(mark()), calls(mark, [1]), result(1, mark())];

export const text = (description: string): Fields => ({ type: 'string', description });
export const bare = (properties: Fields): Fields => ({ type: 'object', properties });
/** A tool's own schema has no description, because a template that drops one is a shape of its own. */
export const root = (properties: Fields, more?: Fields): Fields => ({ ...bare(properties), required: [], ...more });
export const object = (properties: Fields): Fields => ({ type: 'object', description: 'Fields.', ...root(properties) });

/** Templates take other paths when there are tools or a system message, so a sample has these if the request does. */
export interface Context {
  system: boolean;
  /** `described` means that the tools are already in the system message, so the template need only accept them. */
  tools: 'none' | 'offered' | 'described';
}

export const MARKER = /zq[a-z]{2}/g;

export function sampleOf(shape: SampleParts, context: Context): ChatBody {
  let count = 0;
  const next = (prefix: string): string =>
    prefix + String.fromCharCode(97 + Math.floor(count / 26), 97 + (count++ % 26));
  const mark: Mark = () => next('zq');
  const markTool: Mark = () => next(context.tools === 'offered' ? 'zq' : 'no');
  const turns = shape.turns?.(mark) ?? [user(mark())];
  const opensWithSystem = context.system && turns[0]?.role !== 'system';
  const messages = opensWithSystem ? [system(mark()), ...turns] : turns;
  if (context.tools === 'none') return { model: '', messages };
  const plain = {
    name: SAMPLE_TOOL,
    description: markTool(),
    parameters: root({ query: text('A query.'), [markTool()]: text('A.') }),
  };
  const own = shape.tool ? [{ name: markTool(), ...shape.tool(markTool) }] : [];
  return {
    model: '',
    messages,
    tools: [plain, ...own].map((definition) => ({ type: 'function', function: definition })),
  };
}
