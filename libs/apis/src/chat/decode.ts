import {
  type ChatBody,
  type ChatTool,
  type Fields,
  fieldsOf,
  invalidRequest,
  isFields,
  listOf,
  textOf,
  withField,
} from '#core';
import type { Conversation } from '../api.js';
import { customArguments } from '../responses/toolbox.js';
import { checkShape } from '../shape.js';
import { CHAT_SHAPE } from '../shapes.js';

/** A chat request is the one form already. This checks what the gateway will read of it, and leaves out hosted tools. */
export function decodeChat(fields: Fields): Pick<Conversation, 'body' | 'findings' | 'fixes'> {
  checkShape(CHAT_SHAPE, fields);
  const hasCustomCalls = fields.messages.some((message) => callsOf(message).some(isCustomCall));
  const messages = hasCustomCalls ? fields.messages.map(withFunctionCalls) : fields.messages;
  messages.forEach(checkMessage);
  const tools = fields.tools?.filter(isFunctionTool);
  const body = (hasCustomCalls ? withField(fields, 'messages', messages) : fields) as ChatBody;
  const fixes = hasCustomCalls ? ['custom_tools'] : undefined;
  if (tools?.length === fields.tools?.length) return { body, fixes };
  return { body: { ...body, tools }, fixes, findings: [{ kind: 'tool_unsupported', action: 'flagged' }] };
}

/** Another provider's model may have called a custom tool. A template knows only functions. */
function withFunctionCalls(message: unknown): unknown {
  if (!callsOf(message).some(isCustomCall)) return message;
  const calls = callsOf(message).map((call) => {
    if (!isCustomCall(call)) return call;
    const { name, input } = fieldsOf(call['custom']);
    return { id: call['id'], type: 'function', function: { name, arguments: customArguments(textOf(input)) } };
  });
  return { ...fieldsOf(message), tool_calls: calls };
}

function callsOf(message: unknown): unknown[] {
  return listOf(fieldsOf(message)['tool_calls']);
}

function isCustomCall(call: unknown): call is Fields {
  return isFields(call) && isFields(call['custom']) && !namesFunction(call);
}

function checkMessage(message: unknown, at: number): void {
  const refuse = (field: string, problem: string): never => {
    throw invalidRequest(`messages[${at}]${field}`, problem);
  };
  if (!isFields(message)) return refuse('', 'must be an object');
  const { role, content, tool_calls: calls } = message;
  if (typeof role !== 'string') refuse('.role', 'must be a string');
  if (Array.isArray(content)) {
    const bad = content.findIndex((part) => !isContentPart(part));
    if (bad >= 0) refuse(`.content[${bad}]`, "must be an object with a 'type', and any 'text' in it a string");
  } else if (content != null && typeof content !== 'string') {
    refuse('.content', 'must be a string or a list of parts');
  }
  for (const name of ['reasoning', 'reasoning_content', 'tool_call_id']) {
    if (typeof (message[name] ?? '') !== 'string') refuse(`.${name}`, 'must be a string');
  }
  if (calls == null) return;
  if (!Array.isArray(calls)) return refuse('.tool_calls', 'must be a list');
  calls.forEach((call, index) => {
    if (!namesFunction(call)) refuse(`.tool_calls[${index}].function.name`, 'must be a string');
    if (typeof (fieldsOf(call)['id'] ?? '') !== 'string') refuse(`.tool_calls[${index}].id`, 'must be a string');
  });
}

function isContentPart(part: unknown): boolean {
  return isFields(part) && typeof part['type'] === 'string' && typeof (part['text'] ?? '') === 'string';
}

function namesFunction(toolOrCall: unknown): boolean {
  return typeof fieldsOf(fieldsOf(toolOrCall)['function'])['name'] === 'string';
}

function isFunctionTool(tool: unknown, at: number): tool is ChatTool {
  if (namesFunction(tool)) return true;
  const { type = 'function' } = fieldsOf(tool);
  if (type === 'custom') throw invalidRequest(`tools[${at}].type`, "cannot be 'custom' here; use /v1/responses");
  if (type === 'function') throw invalidRequest(`tools[${at}].function.name`, 'must be a string');
  return false;
}
