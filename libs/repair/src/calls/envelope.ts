import { type DeclaredTools, fieldsOf, isFields, newCallId, parseJson, textOf, type ToolCall } from '#core';
import { escapeControls, jsonMembers, jsonParts } from '#scanning';
import { declaredName } from './names.js';

export const ENVELOPE_KEYS = ['name', 'type', 'id', 'function', 'arguments', 'parameters'];

export function callInText(name: string, json: string | undefined): ToolCall {
  return { id: newCallId(), name, arguments: json ?? '', inText: true, unreadable: json === undefined };
}

/**
 * The calls in `{"name": …, "arguments": …}`, or in a list of those. None if it names no declared tool. JSON that
 * stands `bare`, with no marker, must be a call and nothing but a call.
 */
export function callsInEnvelope(written: string, tools: DeclaredTools, bare: boolean): ToolCall[] {
  const json = parseJson(written) === undefined ? escapeControls(written) : written;
  const value = parseJson(json);
  if (value === undefined) return brokenCall(written, tools, bare);
  const calls = (Array.isArray(value) ? jsonParts(json) : [json]).map((one) => readCall(one, tools, bare));
  const isDeclared = (call?: ToolCall): boolean => call !== undefined && tools.has(call.name);
  if (!(bare ? calls.every(isDeclared) : calls.some(isDeclared))) return [];
  return calls.map((call) => call ?? callInText('', undefined));
}

function readCall(json: string, tools: DeclaredTools, bare: boolean): ToolCall | undefined {
  if (!json.startsWith('{')) return undefined;
  const outer = jsonMembers(json);
  const inner = outer.get('function');
  const members = inner?.startsWith('{') ? jsonMembers(inner) : outer;
  const written = textOf(parseJson(members.get('name') ?? ''));
  const name = declaredName(written, tools) ?? written;
  const args = members.get('arguments') ?? members.get('parameters');
  const hasOtherKeys = [...outer.keys(), ...members.keys()].some((key) => !ENVELOPE_KEYS.includes(key));
  if (bare && (args === undefined || hasOtherKeys || isDefinition(args, tools.get(name)?.parameters))) return undefined;
  return callInText(name, args ?? (hasOtherKeys ? undefined : '{}'));
}

/** A model that describes its tools writes a schema where a call has arguments. */
function isDefinition(args: string, parameters: unknown): boolean {
  const { type, properties } = fieldsOf(parseJson(args));
  return type === 'object' && isFields(properties) && !('properties' in fieldsOf(fieldsOf(parameters)['properties']));
}

function brokenCall(written: string, tools: DeclaredTools, bare: boolean): ToolCall[] {
  const name = declaredName(/["']name["']\s{0,8}:\s{0,8}["']([^"']{1,256})["']/.exec(written)?.[1] ?? '', tools);
  const hasArguments = /"name"[^,]{1,300},\s{0,80}"(?:arguments|parameters)"/.test(written);
  return name && (hasArguments || !bare) ? [callInText(name, undefined)] : [];
}
