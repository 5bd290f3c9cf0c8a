import { type DeclaredTools, fieldsOf, isFields, newCallId, textOf, type ToolCall } from '#core';
import { escapeControls, jsonMembers, jsonParts, parseCallJson, type Reading, SPACE, type Tape } from '#scanning';
import { mendArguments } from './mend-arguments.js';
import { declaredName, MAX_NAME_CHARS, readName } from './names.js';

const ENVELOPE_KEYS = ['name', 'type', 'id', 'function', 'arguments', 'parameters'];
const QUOTED_KEYS = ENVELOPE_KEYS.map((key) => `"${key}"`);
const PUNCTUATION = /[\s:,"]*/y;
const WHOLE_NAME = /"name"\s{0,8}:\s{0,8}"[^"]{0,256}"/;

export function callInText(name: string, json: string | undefined): ToolCall {
  return { id: newCallId(), name, arguments: json ?? '', inText: true, unreadable: json === undefined };
}

/** Reads only the first members, so that JSON that is no call streams on at once. */
export function* startsEnvelope(tape: Tape, tools: DeclaredTools): Reading<boolean> {
  if (yield* tape.accept('[')) yield* tape.space();
  if (!(yield* tape.accept('{'))) return false;
  for (let members = 0; members < ENVELOPE_KEYS.length; members++) {
    yield* tape.space();
    const key = yield* tape.accept(...QUOTED_KEYS);
    if (key !== '"name"' && key !== '"type"' && key !== '"id"') return key !== undefined;
    yield* tape.run(PUNCTUATION, MAX_NAME_CHARS);
    const value = yield* readName(tape);
    if (key === '"name"') return declaredName(value, tools) !== undefined;
    yield* tape.accept('"');
    yield* tape.acceptAfter(SPACE, ',');
  }
  return false;
}

/**
 * Reads `{"name": …, "arguments": …}`, a list of those, or several in a row. There are no calls in it if it names no
 * declared tool. JSON that stands `bare`, with no marker, must be calls and nothing else.
 */
export function* readEnvelopes(
  tape: Tape,
  tools: DeclaredTools,
  { bare, wasCut }: { bare: boolean; wasCut: () => boolean },
): Reading<ToolCall[]> {
  const calls: ToolCall[] = [];
  do {
    const json = yield* tape.json();
    const more = callsInEnvelope(json, tools, bare);
    if (more.length === 0) {
      const cutBeforeName = tape.ranOut && wasCut() && !WHOLE_NAME.test(json);
      if (bare || (calls.length === 0 && !cutBeforeName)) return [];
      more.push(callInText('', undefined));
    }
    for (const call of more) calls.push(call);
  } while (yield* tape.attempt(skipToNext(tape, tools)));
  return calls;
}

function* skipToNext(tape: Tape, tools: DeclaredTools): Reading<boolean> {
  yield* tape.space();
  if (yield* tape.accept(';', ',')) yield* tape.space();
  return yield* tape.lookAhead(startsEnvelope(tape, tools));
}

function callsInEnvelope(written: string, tools: DeclaredTools, bare: boolean): ToolCall[] {
  const json = parseCallJson(written) === undefined ? escapeControls(written) : written;
  const value = parseCallJson(json);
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
  const written = textOf(parseCallJson(members.get('name') ?? ''));
  const name = declaredName(written, tools) ?? written;
  const args = members.get('arguments') ?? members.get('parameters');
  const hasOtherKeys = [...outer.keys(), ...members.keys()].some((key) => !ENVELOPE_KEYS.includes(key));
  if (bare && (hasOtherKeys || !areArguments(args ?? '', tools.get(name)?.parameters))) return undefined;
  return callInText(name, args ?? (hasOtherKeys ? undefined : '{}'));
}

/** A model that describes its tools writes a schema, a list or words where a call has arguments. */
function areArguments(written: string, parameters: unknown): boolean {
  const args = parseCallJson(mendArguments(written) ?? '');
  if (!isFields(args)) return false;
  const isSchema = args['type'] === 'object' && isFields(args['properties']);
  return !isSchema || 'properties' in fieldsOf(fieldsOf(parameters)['properties']);
}

function brokenCall(written: string, tools: DeclaredTools, bare: boolean): ToolCall[] {
  const name = declaredName(/["']name["']\s{0,8}:\s{0,8}["']([^"']{1,256})["']/.exec(written)?.[1] ?? '', tools);
  const hasArguments = /"name"[^,]{1,300},\s{0,80}"(?:arguments|parameters)"/.test(written);
  return name && (hasArguments || !bare) ? [callInText(name, undefined)] : [];
}
