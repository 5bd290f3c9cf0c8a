// Decides how a request that a server has refused is sent again, and remembers what worked.
import { type BackendError, CONTEXT_OVERFLOW, escapeRegExp, isFields, type RewriteRule, vouch } from '#engine/protocol';
import type { ServedModel } from '../deployment/served-model.js';
import { adaptationAfter, type AdaptationName } from '../prompt/adapt/adaptations.js';
import type { Addition } from '../prompt/edits.js';
import { LOOSER_SCHEMAS } from '../prompt/loose-schemas.js';
import type { Prepared } from '../prompt/prepare.js';
import { limitOnAnyRoute } from '../prompt/token-limit.js';
import type { Changes } from '../recovery/step.js';
import { ownWords } from './errors.js';
import type { AttemptResult } from './result.js';
import { limitThatFits } from './token-limit.js';

const NO_SUCH_ROUTE = [404, 405, 501];
const BAD_REQUEST = [400, 413, 422];
/** llama.cpp and LocalAI answer 500 when a template raises an error. */
const TEMPLATE_ERROR = /template|jinja/i;
const GRAMMAR_ERROR = /grammar|guidance|outlines|schema conversion|schema.*(?:not supported|unsupported)/i;
/** A refusal that complains of a field without naming it, or that gives no reason at all. */
const VAGUE_ERROR =
  /unknown|unrecogni[sz]ed|unexpected|unsupported|extra|additional|not (?:allowed|permitted|supported)|^\W*(?:(?:bad|invalid) (?:request|param\w*|argument)|validation error|error)?[\w ]{0,6}\W*$/i;

/** Almost any refusal may mention these members. */
const COMMON_KEYS = ['messages', 'role', 'content', 'type', 'name', 'function'];
/** A request loses the most without these additions, so they are left out last, in this order. */
const MOST_USEFUL = ['thinking_switch', 'adaptation', 'transport'];

/** How one request is being rewritten for one server that has refused it. */
export interface Trial {
  readonly served: ServedModel;
  readonly rules: readonly RewriteRule[];
  /** These may get the request past a template that has refused it. */
  readonly adaptations: readonly AdaptationName[];
  /** The additions that are left out. */
  readonly omitted: readonly string[];
  /** Those of them that a refusal named. */
  readonly named: readonly string[];
  /** The addition that was left out after the latest refusal. If the server now accepts the request, it was the cause. */
  readonly suspect?: string;
  /** How many steps of `LOOSER_SCHEMAS` apply. This depends on the request's schemas, so it is never remembered. */
  readonly looseness: number;
  readonly isNonStreaming?: boolean;
  /** The first refusal that named no addition. It is what the client hears if leaving additions out does not help. */
  readonly refusal?: Pick<AttemptResult, 'end' | 'failure'>;
}

/** A trial does not carry over to another server. */
export function trialOn(served: ServedModel, { trial }: Changes): Trial {
  return trial?.served === served
    ? trial
    : { served, rules: [], adaptations: [], omitted: [], named: [], looseness: 0 };
}

/** Adds to the result of an attempt the `rewrite` with which the server may accept the request, if there is one. */
export function withRewrite(result: AttemptResult, prepared: Prepared, given: Trial): AttemptResult {
  const { end, step } = result;
  const trial = given.suspect ? { ...given, suspect: undefined } : given;
  if (end.kind === 'replied') {
    remember(given, prepared);
    const mayHideError = end.isEmpty && trial.served.backend.adapter.hidesStreamErrors && step.goal === 'reply';
    const asksAgain = mayHideError && prepared.backendRequest.body.stream;
    return asksAgain ? { ...result, rewrite: { trial: { ...trial, isNonStreaming: true } } } : result;
  }
  if (end.kind !== 'refused') return result;
  const { error } = end;
  const known = knownRewrite(error, prepared, trial);
  const rewrite = known ? { trial, ...known } : withoutAddition(error, result, prepared.additions, trial);
  if (rewrite) return { ...result, rewrite };
  // Leaving an addition out may cause a new error, which would only hide the real one.
  const isSideEffect = [...BAD_REQUEST, 500].includes(error.status) && error.code !== CONTEXT_OVERFLOW;
  return isSideEffect && given.suspect && step.followsFreeAttempt ? { ...result, ...trial.refusal } : result;
}

function remember({ served, rules, adaptations, named, suspect }: Trial, { additions, facts }: Prepared): void {
  const { rewrites, backend, fit } = served;
  fit.confirm(adaptations);
  const refused = suspect ? [...named, suspect] : named;
  for (const { name } of additions) rewrites.noteAccepted(name);
  for (const name of refused) rewrites.noteRefused(name);
  if (facts.transport && rules.length > 0) rewrites.rememberRules(facts.transport, rules);
  for (const name of [...refused, ...rules.map((rule) => rule.name)])
    backend.logOnce(name, 'rewriting requests that the server refuses', { rule: vouch(name) });
}

/** The change that the words of the refusal ask for. Observe mode makes none of these. */
function knownRewrite(
  error: BackendError,
  { backendRequest, conversation, facts }: Prepared,
  trial: Trial,
): Changes | undefined {
  const { backend, family, rewrites } = trial.served;
  const isBadRequest = BAD_REQUEST.includes(error.status);
  if (backend.settings.mode === 'observe' || (!isBadRequest && error.status !== 500)) return undefined;
  const refusal = ownWords(error);
  const limit = limitOnAnyRoute(backendRequest.body) ?? 0;
  const tokenLimit = isBadRequest && limit > 0 ? limitThatFits(refusal, limit) : undefined;
  if (tokenLimit !== undefined) return { tokenLimit };
  if (!conversation) return undefined;

  const rules = isBadRequest ? rewrites.rulesAfter(refusal, conversation, family, trial.rules) : [];
  if (rules.length > 0) return { trial: { ...trial, rules: [...trial.rules, ...rules] } };

  if (GRAMMAR_ERROR.test(refusal)) {
    const next = LOOSER_SCHEMAS.findIndex(
      (loosen, at) => at >= trial.looseness && loosen(conversation) !== conversation,
    );
    if (next >= 0) return { trial: { ...trial, looseness: next + 1 } };
  }

  const mayAdapt = facts.transport === 'chat' && !trial.omitted.includes('adaptation');
  const name = mayAdapt && adaptationAfter(refusal, conversation, family);
  const { adaptations } = trial;
  return name && !adaptations.includes(name) ? { trial: { ...trial, adaptations: [...adaptations, name] } } : undefined;
}

/** Leaves out one more of Telltale's own additions. When none is left, the request is as the client sent it. */
function withoutAddition(
  error: BackendError,
  { end, failure, request }: AttemptResult,
  additions: readonly Addition[],
  trial: Trial,
): Changes | undefined {
  const without = (name: string, more?: Partial<Trial>): Changes => ({
    trial: { ...trial, omitted: [...trial.omitted, name], suspect: name, ...more },
    ...(name === 'transport' && { overChat: true }),
  });
  if (request.transport === 'raw' && NO_SUCH_ROUTE.includes(error.status)) return without('transport');
  if (error.code === CONTEXT_OVERFLOW) {
    const isLonger = additions.some(({ name }) => name === 'reasoning_restored');
    return isLonger ? without('reasoning_restored', { suspect: undefined }) : undefined;
  }
  const isBadRequest = BAD_REQUEST.includes(error.status);
  if (!isBadRequest && error.status !== 500) return undefined;

  const words = `${ownWords(error)} ${error.param ?? ''}`;
  const inOrder = additions.toSorted((one, other) => MOST_USEFUL.indexOf(one.name) - MOST_USEFUL.indexOf(other.name));
  const named = inOrder.find((addition) => isNamedIn(words, addition));
  if (named) return without(named.name, { named: [...trial.named, named.name] });
  if (!isBadRequest && (trial.refusal || !TEMPLATE_ERROR.test(words))) return undefined;
  // Every stream gets this standard field, and a bad request should not be sent twice only because it streams.
  const guess = inOrder.find(({ name }) => name !== 'stream_options' || VAGUE_ERROR.test(words));
  return guess && without(guess.name, { refusal: trial.refusal ?? { end, failure } });
}

function isNamedIn(refusal: string, { name, before, after }: Addition): boolean {
  // An adaptation moves the client's own members, so their names say nothing about it.
  if (name === 'adaptation') return false;
  const keys = [...new Set(changedKeys(before, after))].filter((key) => !COMMON_KEYS.includes(key)).map(escapeRegExp);
  return keys.length > 0 && new RegExp(`\\b(?:${keys.join('|')})\\b`).test(refusal);
}

/** The names of the members that a change added or replaced, at any depth. */
function changedKeys(before: unknown, after: unknown, key?: string): string[] {
  if (before === after) return [];
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length)
    return after.flatMap((item, at) => changedKeys(before[at], item));
  const own = key === undefined || (isFields(before) && isFields(after)) ? [] : [key];
  if (!isFields(after)) return own;
  if (!isFields(before)) return [...own, ...Object.keys(after).filter((name) => name.includes('_'))];
  return Object.keys(after).flatMap((name) => changedKeys(before[name], after[name], name));
}
