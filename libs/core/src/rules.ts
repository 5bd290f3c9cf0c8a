import type { RequestRule, RuleContext } from './adapter.js';
import { GatewayError } from './errors.js';
import { isFields, omit } from './fields.js';
import type { ChatBody, ChatMessage, RequestBody } from './request.js';

/** A rule that removes these fields. */
export function dropFields<Body extends RequestBody>(name: string, fields: readonly string[]): RequestRule<Body> {
  return { name, apply: (body) => omit(body, ...fields) };
}

/** A rule that removes every field but these. */
export function allowFields<Body extends RequestBody>(name: string, fields: readonly string[]): RequestRule<Body> {
  const allowed = new Set(fields);
  return { name, apply: (body) => omit(body, ...Object.keys(body).filter((key) => !allowed.has(key))) };
}

/** A rule that moves a field's value to another name, where it wins. */
export function renameField<Body extends RequestBody>(name: string, from: string, to: string): RequestRule<Body> {
  return { name, apply: (body) => (body[from] == null ? body : { ...omit(body, from), [to]: body[from] }) };
}

/** A rule for each message. `change` returns the same message if there is nothing to do. */
export function eachMessage(name: string, change: (message: ChatMessage) => ChatMessage): RequestRule<ChatBody> {
  return { name, apply: (body) => withMessages(body, body.messages.map(change)) };
}

/** The same body if these are the messages that it has already. */
export function withMessages(body: ChatBody, messages: ChatMessage[]): ChatBody {
  const same = messages.length === body.messages.length && messages.every((one, at) => one === body.messages[at]);
  return same ? body : { ...body, messages };
}

export function applyRules<Body extends RequestBody>(
  body: Body,
  rules: readonly RequestRule<Body>[],
  context: RuleContext,
  onFired?: (rule: string) => void,
): Body {
  return rules.reduce((before, rule) => {
    const after = rule.apply(before, context);
    if (after === before) return before;
    requireBody(after, rule.name);
    onFired?.(rule.name);
    return after;
  }, body);
}

/** No compiler has seen a plugin's rule, and a promise would reach the server as `{}`. */
function requireBody(result: unknown, rule: string): void {
  // Left unhandled, its rejection would end the process.
  if (result instanceof Promise) result.catch(() => {});
  else if (isFields(result)) return;
  throw new GatewayError(500, `The rule '${rule}' must return a request body, and cannot be async.`, {
    code: 'plugin_failed',
  });
}
