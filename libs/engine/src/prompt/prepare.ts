import {
  type Family,
  type Finding,
  offersTools,
  type ChatBody,
  type ClientRequest,
  contains,
  type Conversation,
  GatewayError,
  isOneOf,
  isUnderGrammar,
  listOf,
  omit,
  overlay,
  type PlainRequest,
  RELAYED_ROUTES,
  requiresCall,
  type RuleContext,
  type TransportName,
} from '#engine/protocol';
import {
  chatExpectationsOf,
  type PartFinding,
  type Expectations,
  expectationsOf,
  type RepairOptions,
} from '#engine/repair';
import { type BackendRequest, overOwnRoute, RAW_ASSUMES } from '#engine/backends/transports';
import { forServer } from './conversation.js';
import { asksForUsage, finished, forDeployment, withLimitAsSent } from './deployment-body.js';
import { type Addition, ignored } from './edits.js';
import { invalidPartsOf, resumes } from '../recovery/step.js';
import { withFormatDeferred } from './json-with-tools.js';
import type { Preparation } from './preparation.js';
import { withAnswerToContinue, withCorrection, withLimitLeftBy } from './retry-prompt.js';
import { callersSwitch, readSwitch, TURNED_OFF, writeSwitch } from './thinking.js';
import { carry, transportFor } from './transport.js';

/** What recovery needs to know of a request as it was sent. */
export interface RequestFacts {
  readonly transport?: TransportName;
  /** The prompt ends inside the reasoning block. */
  readonly promptOpens?: boolean;
  readonly choices: number;
  /** What is wrong with the request as it was sent. */
  readonly findings?: readonly Finding[];
  /** Reasoning that comes with a call is to be kept for the next request. */
  readonly keepsReasoning?: boolean;
  /** A retry could have thinking off, and the settings allow it. */
  readonly canTurnThinkingOff?: boolean;
  /** The reply streams, and has no grammar, which would start over in a continuation. */
  readonly isFreeText?: boolean;
  /** The JSON format was kept from the server, so that the model could call a tool. */
  readonly defersFormat?: boolean;
}

/** A request made ready for one deployment, with what is to be expected of the reply. */
export interface Prepared {
  backendRequest: BackendRequest;
  /** The conversation as it was sent, in chat form. */
  conversation?: ChatBody;
  additions: readonly Addition[];
  facts: RequestFacts;
  expectations: Expectations;
  repairOptions?: RepairOptions;
}

export function prepare(request: ClientRequest, preparation: Preparation): Prepared | Promise<Prepared> {
  if (!request.route) return prepareConversation(request, preparation);
  return isOneOf(RELAYED_ROUTES, request.route)
    ? prepareRelayed(request, preparation)
    : preparePlain(request, preparation);
}

/** On these routes, fields such as `n`, `prompt` and `stream` do not mean what they mean for a completion. */
function prepareRelayed({ route, body: given }: PlainRequest, preparation: Preparation): Prepared {
  const { served, edits } = preparation;
  const { name: model } = served;
  const body = { ...overlay(served.backend.settings.extra_body, given), model };
  return {
    backendRequest: finished(overOwnRoute(route, body), preparation),
    additions: edits.additions,
    facts: { choices: 1, findings: edits.findingsFor(given) },
    expectations: expectationsOf({ model }),
  };
}

function preparePlain(request: PlainRequest, preparation: Preparation): Prepared {
  const { served, edits } = preparation;
  const body = forDeployment(request.body, preparation);
  const unfinished = overOwnRoute(request.route, body, served.backend.settings.mode === 'repair');
  const backendRequest = finished(unfinished, preparation);
  // A list of numbers is one prompt, of token ids.
  const prompts = listOf(body['prompt']).filter((prompt) => typeof prompt !== 'number').length || 1;
  const choices = prompts * (body.n ?? 1);
  const judged = withLimitAsSent({ ...body, n: choices }, unfinished.body, backendRequest.body);
  const expectations = expectationsOf(judged, {
    namesStopString: served.backend.adapter.stopField !== undefined,
    countsTokens: request.route === '/completions' && asksForUsage(backendRequest),
  });
  return {
    backendRequest,
    additions: edits.additions,
    facts: { choices, findings: edits.findingsFor(request.body) },
    expectations,
  };
}

async function prepareConversation(request: Conversation, preparation: Preparation): Promise<Prepared> {
  const { served, step, edits, onFix } = preparation;
  const learning = served.learning.ready();
  if (learning) await learning;
  const { family, backend } = served;
  const { adapter } = backend;
  const continues = step.goal === 'continuation';
  // The thinking switch: the caller's, else the deployment's default, unless this step turns it off.
  const wished = callersSwitch(request, family);
  const asked = request.thinkingIsOpen ? undefined : wished;
  const meant = asked ?? readSwitch(backend.settings.extra_body, family) ?? wished;
  const given = served.mayBeStrict && !meant?.forwarded ? undefined : meant;
  const isPrefilled = request.isPrefilled === true && served.canContinue;
  const turnsOff = !served.mayBeStrict && (step.changes.thinkingOff || continues || isPrefilled);
  const wanted = turnsOff ? TURNED_OFF : given;
  const isSwitchable = family.thinking !== 'always' && family.thinking !== 'never';

  const plain = forDeployment(request.body, preparation);
  // Where the switch cannot be written, an effort would still ask for the thinking that the caller turned off.
  const unswitched = !wanted && asked?.on === false ? omit(plain, 'reasoning_effort') : plain;
  const written = wanted ? writeSwitch(plain, wanted, family) : unswitched;
  const switched = edits.add('thinking_switch', plain, written);
  const mayBeIgnored = wanted?.on === false && isSwitchable && served.transport === 'chat';
  const isUnswitched = switched !== written || (mayBeIgnored && (await served.traits.ignoresThinkingOff(switched)));
  const context: RuleContext = { family, thinking: isSwitchable && !isUnswitched ? wanted?.on : undefined };
  if (switched !== plain && !turnsOff) onFix('thinking_switch');
  const transport = transportFor(switched, context, preparation);
  const begun = isPrefilled && transport === 'chat' ? { ...adapter.continuation?.(family), ...switched } : switched;
  const corrected = forThisStep(begun, transport, preparation);
  const unforced = withFormatDeferred(corrected, preparation);
  const forced = transport === 'chat' ? withForcedCalls(unforced, preparation) : unforced;
  const { body, hasToolsInPrompt, findings } = await forServer(forced, transport, context, preparation);
  const answerSoFar = resumes(step) ? preparation.answerSoFar : undefined;
  const unfinished = await carry(body, transport, preparation, isPrefilled);
  const backendRequest = finished(unfinished, preparation);

  const judged = withLimitAsSent(corrected, unfinished.body, backendRequest.body);
  const assumed = overlay((transport === 'raw' ? RAW_ASSUMES : adapter.assumes) ?? {}, body);
  const isOff = wanted?.on === false || contains(assumed, family.thinking_off ?? {});
  const policy = step.route.policy.recovery.thinking_off;
  const promptOpens =
    answerSoFar === undefined &&
    (await served.promptOpens.forRequest(overlay(adapter.assumes ?? {}, corrected), context.thinking));
  return {
    backendRequest,
    conversation: body,
    additions: edits.additions,
    facts: {
      transport,
      promptOpens,
      choices: body.n ?? 1,
      findings: [
        ...findings,
        ...edits.findingsFor(request.body),
        ...(isUnswitched && asked?.on === false ? [ignored('thinking')] : []),
      ],
      keepsReasoning:
        Boolean(preparation.memory) &&
        offersTools(corrected) &&
        (body.n ?? 1) === 1 &&
        (await served.showsReasoning('current')),
      canTurnThinkingOff:
        !isOff && edits.allows('thinking_switch') && (policy === 'always' || (policy === 'auto' && !asked?.on)),
      isFreeText: switched.stream === true && !isUnderGrammar(switched) && !requiresCall(switched),
      defersFormat: unforced.response_format !== corrected.response_format,
    },
    expectations: chatExpectationsOf(judged, {
      namesStopString: adapter.stopField !== undefined && transport !== 'responses',
      promptOpens,
      thinkingOff: given?.on === false && !isUnswitched && family.thinking !== 'always',
      isRaw: transport === 'raw',
      closesCutCalls: transport !== 'raw' && !body.stream,
      isPrefill:
        !continues &&
        // A plugin's rule may have given the field another name.
        (body.messages ?? forced.messages).at(-1)?.role === 'assistant' &&
        (isPrefilled || assumed['continue_final_message'] === true),
      countsTokens: asksForUsage(backendRequest),
      sentMessages: body.messages,
      owesCall: resumes(step) && step.owesCall,
      startsOver: step.goal === 'restart',
      holdsAnswer: unforced !== corrected,
      forcedName: forced === unforced ? undefined : soleFunctionOf(invalidPartsOf(step)),
    }),
    repairOptions: {
      request: judged,
      family: hasToolsInPrompt ? readingCommonCalls(family) : family,
      stages: adapter.stages,
      answerSoFar,
    },
  };
}

/** Adds the correction that a retry gets, or the answer that a continuation starts from. */
function forThisStep(body: ChatBody, transport: TransportName, preparation: Preparation): ChatBody {
  const { served, step, answerSoFar } = preparation;
  if ('invalidParts' in step) return withCorrection(body, answerSoFar, step.invalidParts);
  if (step.goal !== 'continuation') return body;
  const limited = withLimitLeftBy(body, answerSoFar);
  if (transport === 'raw') return limited;
  const { adapter } = served.backend;
  const fields = adapter.continuation?.(served.family);
  if (!fields) throw new GatewayError(502, 'The server cannot continue an answer.', { code: 'stream_broken' });
  const isPrefilled = (body['continue_final_message'] ?? adapter.assumes?.['continue_final_message']) === true;
  return { ...withAnswerToContinue(limited, answerSoFar, isPrefilled), ...fields };
}

/** Tools that are described in the prompt may be called in the common form, which a family need not have. */
function readingCommonCalls(family: Family): Family {
  return family.dialects.includes('hermes') ? family : { ...family, dialects: [...family.dialects, 'hermes'] };
}

function soleFunctionOf(invalidParts: readonly PartFinding[]): string | undefined {
  return new Set(invalidParts.map((part) => part.function)).size === 1 ? invalidParts[0]?.function : undefined;
}

function withForcedCalls(body: ChatBody, { served, step, edits }: Preparation): ChatBody {
  const invalidParts = invalidPartsOf(step);
  const names = invalidParts.flatMap((part) => part.function ?? []);
  if (names.length === 0 || names.length < invalidParts.length) return body;
  return edits.add('forced_call', body, served.backend.adapter.forceCalls?.(body, [...new Set(names)]) ?? body);
}
