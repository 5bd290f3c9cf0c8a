import { asksForLogprobs, type ChatBody, type Finding, type RuleContext, type TransportName } from '#engine/protocol';
import { describesTools } from './adapt/adaptations.js';
import {
  BOTH_REASONING_NAMES,
  GENERAL_RULES,
  GENERAL_RULES_KEEPING_TEXT_APART,
  STANDARD_FIELDS,
} from './general-rules.js';
import { LOOSER_SCHEMAS } from './loose-schemas.js';
import type { Preparation } from './preparation.js';
import { lacksReasoning } from './reasoning-memory.js';

export interface ServerConversation {
  body: ChatBody;
  /** The tools are described in a message, so the model writes its calls as text. */
  hasToolsInPrompt: boolean;
  /** The parts that will not reach the model. */
  findings: Finding[];
}

/** Rewrites a conversation so that all of it reaches the model: first for every server, then for this template, then for this server. */
export async function forServer(
  given: ChatBody,
  transport: TransportName,
  context: RuleContext,
  preparation: Preparation,
): Promise<ServerConversation> {
  const { served, api, trial, edits, onFix } = preparation;
  const { adapter, settings } = served.backend;
  const mayLoseText = transport === 'chat' && settings.mode === 'repair' && hasTextBeforeCall(given);
  const joinsText = !mayLoseText || (await served.traits.showsTextBesideCall()) !== false;
  let body = edits.apply(given, joinsText ? GENERAL_RULES : GENERAL_RULES_KEEPING_TEXT_APART, context);
  // A server that may refuse whatever OpenAI's API lacks gets no such field added. A chat client's own fields stay.
  if (!served.mayBeStrict) {
    if (body.messages.some(lacksReasoning)) body = await withReasoning(body, preparation);
    body = edits.apply(body, [BOTH_REASONING_NAMES], context);
  }

  // Only the chat route uses the template that the probes see.
  const { adaptations } = trial;
  const adapted =
    transport === 'chat' ? await served.fit.fit(body, adaptations) : { losses: [], ...served.fit.assume(body) };
  // After the template has refused the request, there is no point in sending it unadapted again.
  const isOmitted = adaptations.length === 0 && edits.add('adaptation', body, adapted.body) !== adapted.body;
  const fitted = isOmitted ? { ...adapted, body, applied: [] } : adapted;
  fitted.applied.forEach(onFix);
  const loose = LOOSER_SCHEMAS.slice(0, trial.looseness).reduce((before, loosen) => loosen(before), fitted.body);
  if (loose !== fitted.body) onFix('looser_schema');

  const rules = [
    ...(adapter.rules ?? []),
    ...(served.mayBeStrict && api !== 'chat' ? STANDARD_FIELDS : []),
    ...served.rewrites.rulesFor(transport, trial.rules),
  ];
  const lost = settings.mode === 'observe' || isOmitted ? fitted.losses : [];
  const observes = settings.mode === 'observe' || asksForLogprobs(body);
  return {
    body: edits.apply(loose, rules, { transport, observes, ...context }),
    hasToolsInPrompt: describesTools(fitted),
    findings: lost.map((part) => ({ kind: 'prompt_incomplete', action: 'flagged', part })),
  };
}

function hasTextBeforeCall({ messages }: ChatBody): boolean {
  return messages.some(
    ({ role, content }, at) => role === 'assistant' && content && messages[at + 1]?.tool_calls?.length,
  );
}

/** Puts back the reasoning that the client has left out, on the calls for which the template would show it. */
async function withReasoning(body: ChatBody, { served, memory, edits, onFix }: Preparation): Promise<ChatBody> {
  if (!memory || !(await served.showsReasoning('current'))) return body;
  const from = (await served.showsReasoning('earlier'))
    ? 0
    : body.messages.findLastIndex(({ role }) => role === 'user') + 1;
  const restored = edits.add('reasoning_restored', body, await memory.restore(body, from));
  if (restored !== body) onFix('reasoning_restored');
  return restored;
}
