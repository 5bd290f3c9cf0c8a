// Writes the parts of a conversation that a template has no place for as plain text, which every template shows.
import {
  type CallForm,
  type ChatBody,
  type ChatMessage,
  type Family,
  fieldsOf,
  listOf,
  memoize,
  type MessageToolCall,
  messageText,
  omit,
  parseJson,
  requiresCall,
  textOf,
  withMessages,
  writeJson,
} from '#engine/protocol';
import { DIALECTS, type DialectName, joinedContent, merged, runsOf, tagged, wrapped } from '#engine/models/families';
import { readsBack, SAMPLE_CALLS } from '#engine/models/learning';

/** Most open models have seen this form in training, and it needs no special token. */
const [COMMON_FORM] = DIALECTS.hermes as [CallForm];
const EXAMPLE = { name: 'tool_name', arguments: { parameter: 'value', count: 2 } };

/** The model's own form, if a call that is written in it reads back. */
const ownFormOf = memoize((family: Family): CallForm => {
  const [dialect] = family.harmony ? [] : family.dialects;
  const own = family.call_forms?.[0] ?? DIALECTS[dialect as DialectName]?.[0];
  return own && readsBack(family, written(SAMPLE_CALLS, own), { calls: SAMPLE_CALLS }) ? own : COMMON_FORM;
});

/** A server strips special tokens from a request with no tools. */
function formFor({ tools }: ChatBody, family: Family): CallForm {
  return tools ? ownFormOf(family) : COMMON_FORM;
}

function written(calls: readonly { name: string; arguments: unknown }[], form: CallForm): string {
  const fill = (pattern: string, holes: Record<string, string>): string =>
    pattern.replace(/\{(\w+)\}/g, (hole, name: string) => holes[name] ?? hole);
  // A space in a form stands for optional white space, and models write none beside their tags.
  const tight = (pattern: string): string => pattern.replace(/(?<=[>`]) | (?=<)/g, '');
  // This escape keeps the JSON's value, and keeps a string in it from closing a tag.
  const json = (value: unknown): string => writeJson(value).replace(/<(?=\/?\s*(?:tool|system|\||｜))/gi, '\\u003c');
  const each = calls.map(({ name, arguments: given }, at) => {
    const pairs = Object.entries(fieldsOf(given)).map(([key, value]) => {
      const isText = typeof value === 'string';
      const holes = { key, value: isText ? value : json(value), literal: json(value), type: String(isText) };
      return fill(tight(form.argument ?? ''), holes);
    });
    const envelope = json({ [form.name_key ?? 'name']: name, [form.arguments_key ?? 'arguments']: given });
    const args = form.argument ? pairs.join(form.argument.includes('{literal}') ? ', ' : '\n') : json(given);
    return fill(tight(form.call), { name, envelope, arguments: args, id: String(at) });
  });
  return fill(tight(form.wrapper ?? '{calls}'), { calls: each.join('\n') });
}

/** Describes the tools at the end of the first system message, and shows how to call one. */
export function toolsInPrompt(body: ChatBody, family: Family, keepsField: boolean): ChatBody {
  if (!body.tools?.length) return body;
  const sent = keepsField ? body : omit(body, 'tools', 'tool_choice', 'parallel_tool_calls');
  if (body.tool_choice === 'none') return sent;
  const description = [
    'You can call the tools below. Each line is the JSON definition of one tool.',
    tagged('tools', body.tools.map((tool) => writeJson(omit(tool.function, 'strict'))).join('\n')),
    'To call a tool, write the call in this form, and then stop. Its result comes in the next message.',
    written([EXAMPLE], formFor(sent, family)),
    ...(keepsField ? [] : demandsOf(body)),
  ].join('\n');
  const added: ChatMessage = { role: 'system', content: description };
  const [first, ...rest] = body.messages;
  const hasSystem = first?.role === 'system' || first?.role === 'developer';
  return { ...sent, messages: hasSystem ? [merged(first, [added]), ...rest] : [added, ...body.messages] };
}

/** Says in words what `tool_choice` and `parallel_tool_calls` ask for, because the server no longer gets them. */
function demandsOf(body: ChatBody): string[] {
  const choice = fieldsOf(body.tool_choice);
  const chosen = choice['function'] ? [choice] : listOf(fieldsOf(choice['allowed_tools'])['tools']);
  const names = chosen.map((tool) => textOf(fieldsOf(fieldsOf(tool)['function'])['name']));
  return [
    ...(requiresCall(body) ? ['Your next reply must be a tool call.'] : []),
    ...(names.length > 0 ? [`In your next reply, you may call only these tools: ${writeJson(names)}.`] : []),
    ...(body['parallel_tool_calls'] === false ? ['Make at most one call in each reply.'] : []),
  ];
}

export function callsAsText(
  body: ChatBody,
  family: Family,
  isDue: (turn: ChatMessage) => boolean = () => true,
): ChatBody {
  const read = ({ function: call }: MessageToolCall): { name: string; arguments: unknown } => ({
    name: call.name,
    arguments: parseJson(call.arguments) ?? call.arguments,
  });
  const messages = body.messages.map((message) => {
    if (!message.tool_calls?.length || !isDue(message)) return message;
    const text = written(message.tool_calls.map(read), formFor(body, family));
    return { ...omit(message, 'tool_calls'), content: joinedContent([message, { role: 'assistant', content: text }]) };
  });
  return withMessages(body, messages);
}

/** The results of one turn become one user message, in the order of their calls. */
export function resultsAsUser(messages: ChatMessage[], keepsPaired = false): ChatMessage[] {
  return runsOf(messages, ({ role }) => role === 'tool').flatMap(({ first, rest }) => {
    const results = first.role === 'tool' ? [first, ...rest] : rest;
    if (results.length === 0 || (keepsPaired && first.tool_calls?.length)) return [first, ...rest];
    const content = joinedContent(results.map((result) => wrapped('tool_response', result)));
    return [...(first.role === 'tool' ? [] : [first]), { role: 'user', content }];
  });
}

/** Moves the pictures and other media of a turn's results into a user message after them. */
export function resultMediaAsUser(messages: ChatMessage[]): ChatMessage[] {
  const mediaOf = ({ role, content }: ChatMessage): Exclude<ChatMessage['content'], string | null | undefined> =>
    role === 'tool' && Array.isArray(content) ? content.filter(({ type }) => type !== 'text') : [];
  return runsOf(messages, ({ role }) => role === 'tool').flatMap(({ first, rest }) => {
    const turn = [first, ...rest];
    const media = turn.flatMap(mediaOf);
    if (media.length === 0) return turn;
    const note = '[The attachments of this result are in the next message.]';
    const texts = turn.map((one) =>
      mediaOf(one).length > 0 ? { ...one, content: `${messageText(one)}\n${note}`.trimStart() } : one,
    );
    const caption = { type: 'text', text: 'These are the attachments of the tool results above.' };
    return [...texts, { role: 'user', content: [caption, ...media] }];
  });
}

/** Puts the opening system messages at the start of the first user message. */
export function systemAsUser(messages: ChatMessage[]): ChatMessage[] {
  const count = messages.findIndex(({ role }) => role !== 'system');
  const [first, ...others] = count < 0 ? messages : messages.slice(0, count);
  if (!first) return messages;
  const rest = messages.slice(others.length + 1);
  const joinsNext = rest[0]?.role === 'user';
  const content = joinedContent([wrapped('system', merged(first, others)), ...rest.slice(0, joinsNext ? 1 : 0)]);
  return joinsNext ? rest.with(0, { ...rest[0], role: 'user', content }) : [{ role: 'user', content }, ...rest];
}

/** The last resort, for a template that shows only one user message: that message holds the whole conversation. */
export function transcriptAsUser(body: ChatBody, family: Family): ChatBody {
  if (body.messages.length === 1 && body.messages[0]?.role === 'user') return body;
  const turns = callsAsText(body, family).messages.map((one) => {
    const { role } = one;
    return wrapped(role === 'assistant' || role === 'user' ? role : role === 'tool' ? 'tool_response' : 'system', one);
  });
  return { ...body, messages: [{ role: 'user', content: joinedContent(turns) }] };
}
