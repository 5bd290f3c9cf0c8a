// One request through each conversation API, with that API's own SDK, and its reply in one form.
import { Readable } from 'node:stream';
import Anthropic from '@anthropic-ai/sdk';
import type { GatewayClient } from './client.js';
import { messages } from './samples.js';

export interface Heard {
  content: string;
  calls: { name: string; arguments: unknown }[];
  finish?: string;
  findings: string[];
  /** The code of the error in which it ended. */
  error?: string;
}

/** `request` is in chat's words. `onArguments` is told of each piece of a call's arguments as it arrives. */
type Ask = (gateway: GatewayClient, request, onArguments?: (piece: string) => void) => Promise<Heard>;

const findingsIn = (holder) => holder?.telltale?.findings.map(({ kind, action }) => `${kind} ${action}`) ?? [];

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return json;
  }
}

const chat: Ask = async (gateway, { signal, ...request }, onArguments) => {
  const reply = await gateway.openai().chat.completions.create({ messages, ...request }, { signal });
  const heard: Heard = { content: '', calls: [], findings: [] };
  const calls: { name: string; arguments: string }[] = [];
  for await (const chunk of Readable.from(request.stream ? reply : [reply])) {
    const [{ delta, message = delta, finish_reason }] = chunk.choices;
    heard.content += message.content ?? '';
    heard.finish = finish_reason ?? heard.finish;
    heard.findings.push(...findingsIn(chunk));
    for (const { index = calls.length, function: piece } of message.tool_calls ?? []) {
      (calls[index] ??= { name: piece.name, arguments: '' }).arguments += piece.arguments;
      onArguments?.(piece.arguments);
    }
  }
  return { ...heard, calls: calls.map((call) => ({ ...call, arguments: parsed(call.arguments) })) };
};

const responses: Ask = async (
  gateway,
  { tools, max_tokens, response_format: format, stream, signal, ...rest },
  onArguments,
) => {
  const body = {
    ...rest,
    input: messages,
    max_output_tokens: max_tokens,
    tools: tools?.map((tool) => ({ type: 'function', ...tool.function })),
    text: format && { format: { type: format.type, ...format.json_schema } },
  };
  const api = gateway.openai().responses;
  let response;
  if (stream) {
    for await (const event of api.stream(body, { signal })) {
      if (event.type === 'response.function_call_arguments.delta') onArguments?.(event.delta);
      if ('response' in event) response = event.response;
    }
  } else response = await api.create(body);
  const of = (type: string) => response.output.filter((item) => item.type === type);
  const calls = of('function_call').map((item) => ({ name: item.name, arguments: parsed(item.arguments) }));
  return {
    content: of('message')
      .map(({ content: [part] }) => part.text)
      .join(''),
    calls,
    finish: response.status === 'incomplete' ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop',
    findings: findingsIn(response),
  };
};

const STOP_REASONS = { end_turn: 'stop', max_tokens: 'length', tool_use: 'tool_calls' };

const anthropic: Ask = async (
  gateway,
  { tools, tool_choice, response_format: format, stream, signal, ...rest },
  onArguments,
) => {
  const body = {
    max_tokens: 1000,
    ...rest,
    messages,
    tools: tools?.map(({ function: { parameters, ...tool } }) => ({ ...tool, input_schema: parameters })),
    tool_choice: tool_choice && { type: 'any' },
    output_config: format && { format: { type: format.type, schema: format.json_schema.schema } },
  };
  const api = new Anthropic({ baseURL: gateway.origin, apiKey: 'unused', maxRetries: 0 }).messages;
  let message;
  let report;
  const written: string[] = [];
  if (stream) {
    const events = api.stream({ ...body, output_config: undefined }, { signal, body: { ...body, stream } });
    for await (const event of events) {
      if (event.type === 'message_delta') report = event;
      if (event.type !== 'content_block_delta' || event.delta.type !== 'input_json_delta') continue;
      written[event.index] = (written[event.index] ?? '') + event.delta.partial_json;
      onArguments?.(event.delta.partial_json);
    }
    message = await events.finalMessage();
  } else report = message = await api.create(body);
  return {
    content: message.content.map((block) => block.text ?? '').join(''),
    calls: message.content.flatMap(({ type, name, input }, at) =>
      type === 'tool_use' ? { name, arguments: stream ? parsed(written[at]) : input } : [],
    ),
    finish: STOP_REASONS[message.stop_reason],
    findings: findingsIn(report),
  };
};

export const APIS = Object.entries({ chat, responses, messages: anthropic }).map(([api, ask]) => ({
  api,
  ask: ((...given) =>
    ask(...given).catch((error) => {
      const code = error.code ?? error.error?.error?.code;
      if (!code) throw error;
      return { content: '', calls: [], findings: [], error: code };
    })) as Ask,
}));

export const APIS_AND_MANNERS = APIS.flatMap((api) => [false, true].map((stream) => ({ ...api, stream })));

const tool = (name: string, properties: object, required: string[]) => ({
  type: 'function',
  function: { name, parameters: { type: 'object', properties, required } },
});
const string = { type: 'string' };

export const AGENT_TOOLS = [
  tool('read', { path: string, limit: { type: 'integer' } }, ['path']),
  tool('write', { path: string, text: string }, ['path', 'text']),
];
export const READ = { name: 'read', arguments: { path: 'a.txt', limit: 20 } };
export const WRITE = {
  name: 'write',
  arguments: { path: 'b.txt', text: 'Roses are red,\nviolets "are" blue. 🌹 The end' },
};
