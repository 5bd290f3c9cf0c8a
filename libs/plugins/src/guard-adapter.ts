import {
  type Adapter,
  type Extension,
  type Fields,
  fieldsOf,
  forgetJson,
  isFields,
  type RequestBody,
  type RequestRule,
  type RuleContext,
  TRANSPORT_NAMES,
} from '#core';
import { callNow, callWithin, PluginError, type Site } from './failure.js';
import { guardStage } from './guard-stage.js';
import { isJson } from './json.js';
import type { LoadedPlugin } from './load.js';
import { OF_ADAPTER } from './members.js';

/** `given` is the function's first argument. */
type Result = [expected: string, fits: (result: unknown, given: unknown) => boolean];

const ANYTHING: Result = ['anything', () => true];
const BODY: Result = ['a request body', isBody];

/** What each synchronous function of an adapter may return, beside nothing. */
const RESULTS = {
  defaultTransport: ['a transport', (result) => TRANSPORT_NAMES.some((name) => name === result)],
  needsChat: ANYTHING,
  hidesUnfinishedCalls: ANYTHING,
  continuation: ['request fields', (result) => isFields(result) && isJson(result)],
  forceCalls: ['a request body', (result, given) => isBody(result, given) && 'messages' in fieldsOf(result)],
  readError: ['an error with a status and a message', isBackendError],
  failureIn: ['a string', (result) => result === false || typeof result === 'string'],
} satisfies Partial<Record<keyof Adapter, Result>>;

/** The same adapter or extension, but that whatever goes wrong in its code is a `PluginError`. */
export function guardAdapter<Part extends Extension>(part: Part, plugin: LoadedPlugin): Part {
  const site = (member: string): Site => ({ plugin: plugin.name, member });
  const guardRule = (rule: RequestRule): Fields => ({
    name: rule.name,
    ...('refusal' in rule && { refusal: rule.refusal }),
    apply: checked(
      site(`rule '${rule.name}'`),
      (body: RequestBody, context: RuleContext) => {
        // It may change the ids in place.
        forgetJson(body['prompt']);
        return rule.apply(body, context);
      },
      BODY,
    ),
  });

  const guarded: Fields = {};
  // An instance of a class has members that a spread would miss.
  for (const member of Object.keys(OF_ADAPTER)) {
    const value = fieldsOf(part)[member];
    if (value !== undefined) guarded[member] = typeof value === 'function' ? (value as Call).bind(part) : value;
  }
  for (const [member, [expected, fits]] of Object.entries(RESULTS)) {
    const call = guarded[member] as Call | undefined;
    if (!call) continue;
    guarded[member] = checked(site(member), call, [expected, (result, given) => result == null || fits(result, given)]);
  }
  for (const member of ['renderPrompt', 'recognises']) {
    const call = guarded[member] as Call | undefined;
    if (call) guarded[member] = (...given: never[]) => callWithin(site(member), plugin.timeout, () => call(...given));
  }
  const routeRules = Object.entries(part.routeRules ?? {}).map(([route, rules]) => [route, rules.map(guardRule)]);
  return {
    ...guarded,
    rules: part.rules?.map(guardRule),
    routeRules: Object.fromEntries(routeRules) as Fields,
    concessions: part.concessions?.map(guardRule),
    stages: part.stages?.map((stage) => guardStage(stage, site('stage'), plugin.members.findings)),
    cures: { ...plugin.members.findings, ...part.cures },
  } as Part;
}

type Call = (...given: never[]) => unknown;

function checked(site: Site, call: Call, [expected, fits]: Result): Call {
  return (...given) => {
    const result = callNow(site, () => call(...given));
    if (!fits(result, given[0])) throw new PluginError(site, `did not return ${expected}`);
    return result ?? undefined;
  };
}

/** A rule may write its server's own dialect, so this asks only for what the gateway goes on to read and write. */
function isBody(result: unknown, given: unknown): boolean {
  if (result === given) return true;
  if (!isFields(result) || Object.keys(result).length === 0) return false;
  const before = fieldsOf(given);
  if (before['messages'] && !holdsConversation(result, before)) return false;
  return Object.entries(result).every(([field, value]) => value === before[field] || isJson(value));
}

/** In `messages`, or in a new field that has taken its place. */
function holdsConversation(body: Fields, before: Fields): boolean {
  if (!('messages' in body)) return 'model' in body && Object.keys(body).some((field) => !(field in before));
  return [body['messages'], body['tools'] ?? []].every((list) => Array.isArray(list) && list.every(isFields));
}

function isBackendError(error: unknown): boolean {
  const { status, message } = fieldsOf(error);
  return Number.isInteger(status) && Number(status) >= 100 && Number(status) <= 599 && typeof message === 'string';
}
