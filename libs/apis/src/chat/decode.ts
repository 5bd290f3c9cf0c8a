import { ArrayNotEmpty, IsArray, IsOptional } from 'class-validator';
import { type ChatBody, type ChatTool, type Fields, fieldsOf, type Finding, invalidRequest, isFields } from '#core';
import { checkShape } from '../shape.js';
import { ChatSettingsShape } from './shape.js';

export class ChatShape extends ChatSettingsShape {
  @ArrayNotEmpty()
  @IsArray()
  messages!: unknown[];

  @IsOptional()
  @IsArray()
  tools?: unknown[] | null;
}

/** A chat request is the one form already. This checks what the gateway will read of it, and leaves out hosted tools. */
export function decodeChat(fields: Fields): { body: ChatBody; findings?: Finding[] } {
  checkShape(ChatShape, fields);
  fields.messages.forEach(checkMessage);
  const tools = fields.tools?.filter(isFunctionTool);
  const body = fields as ChatBody;
  if (tools?.length === fields.tools?.length) return { body };
  return { body: { ...body, tools }, findings: [{ kind: 'tool_unsupported', action: 'flagged' }] };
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
