import type { ClientRequest, Conversation, PlainRequest } from '#apis';
import {
  type ApiName,
  applyRules,
  asksForLogprobs,
  type ChatBody,
  contains,
  listOf,
  omit,
  overlay,
  type RequestBody,
  type RuleContext,
  tokenLimit,
  type TransportName,
} from '#core';
import { chatExpectationsOf, type Expectations, expectationsOf, type Mending } from '#repair';
import {
  type BackendRequest,
  overChat,
  overOwnRoute,
  overRaw,
  overResponses,
  RAW_ASSUMES,
  rawCannotServe,
} from '#transports';
import type { ServedModel } from '../catalog/served-model.js';
import { callersSwitch, readSwitch, TURNED_OFF, writeSwitch } from './thinking.js';

const TRANSPORTS = { chat: overChat, raw: overRaw, responses: overResponses };

/** How a try differs from the request as it came. */
export interface Changes {
  thinkingOff?: boolean;
  overChat?: boolean;
}

export interface Preparation extends Changes {
  api: ApiName;
  served: ServedModel;
  onFix: (rule: string) => void;
}

/** A request made ready for one deployment, with what is to be expected of the reply. */
export interface Prepared {
  backendRequest: BackendRequest;
  transport?: TransportName;
  choices: number;
  expectations: Expectations;
  mending?: Mending;
  /** Another try could have thinking off, and the settings allow it. */
  canTurnThinkingOff: boolean;
}

export async function prepare(request: ClientRequest, preparation: Preparation): Promise<Prepared> {
  const prepared = request.route ? preparePlain(request, preparation) : await prepareConversation(request, preparation);
  const { family, deployment } = preparation.served;
  const { backendRequest } = prepared;
  const rules =
    backendRequest.route === '/chat/completions' ? [] : (deployment.adapter.routeRules?.[backendRequest.route] ?? []);
  const body = applyRules(backendRequest.body, rules, { family }, preparation.onFix);
  backendRequest.body = omit(body, ...deployment.settings.drop_fields);
  return prepared;
}

function preparePlain(request: PlainRequest, { served }: Preparation): Prepared {
  const body = forDeployment(request.body, served);
  // A list of numbers is one prompt, of token ids.
  const prompts = listOf(body['prompt']).filter((prompt) => typeof prompt !== 'number').length || 1;
  const choices = prompts * (body.n ?? 1);
  const expectations = expectationsOf({ ...body, n: choices }, { namesStopString: namesStopString(served) });
  return { backendRequest: overOwnRoute(request.route, body), choices, expectations, canTurnThinkingOff: false };
}

async function prepareConversation(request: Conversation, preparation: Preparation): Promise<Prepared> {
  const { served, onFix } = preparation;
  const { family, deployment } = served;
  // The thinking switch: the caller's, else the deployment's default, unless this try turns it off.
  const asked = callersSwitch(request, family);
  const given = asked ?? readSwitch(deployment.settings.extra_body, family);
  const wanted = preparation.thinkingOff ? TURNED_OFF : given;
  const isSwitchable = family.thinking !== 'always' && family.thinking !== 'never';
  const context: RuleContext = { family, thinking: isSwitchable ? wanted?.on : undefined };

  const plain = forDeployment(request.body, served);
  const switched = wanted ? writeSwitch(plain, wanted, family) : plain;
  if (switched !== plain && !preparation.thinkingOff) onFix('thinking_switch');
  const body = applyRules(switched, served.rules, context, onFix);
  const transport = transportFor(switched, preparation);

  const assumed = overlay((transport === 'raw' ? RAW_ASSUMES : deployment.adapter.assumes) ?? {}, body);
  const isOff = wanted?.on === false || contains(assumed, family.thinking_off ?? {});
  const policy = deployment.context.model.recovery.thinking_off;
  return {
    backendRequest: await TRANSPORTS[transport](body),
    transport,
    choices: body.n ?? 1,
    expectations: chatExpectationsOf(switched, {
      namesStopString: namesStopString(served) && transport !== 'responses',
      promptOpens: await served.promptOpens.forRequest(
        overlay(deployment.adapter.assumes ?? {}, switched),
        context.thinking,
      ),
      thinkingOff: given?.on === false && family.thinking !== 'always',
      isRaw: transport === 'raw',
    }),
    mending: { request: switched, family, stages: deployment.adapter.stages },
    canTurnThinkingOff: !isOff && (policy === 'always' || (policy === 'auto' && !asked?.on)),
  };
}

/** The body with the deployment's defaults and served name. A stream always asks for usage, since the judge needs it. */
function forDeployment<Body extends RequestBody>(body: Body, { name, deployment }: ServedModel): Body {
  const { extra_body: extra } = deployment.settings;
  const defaults = tokenLimit(body) === undefined ? extra : omit(extra, 'max_tokens', 'max_completion_tokens');
  const merged = overlay(defaults, body);
  merged.model = name;
  if (!merged.stream) return omit(merged, 'stream_options');
  merged.stream_options = { ...merged.stream_options, include_usage: true };
  return merged;
}

function transportFor(body: ChatBody, { served, api, overChat: mustUseChat }: Preparation): TransportName {
  const { transport } = served;
  if (mustUseChat || (transport === 'responses' && (api !== 'responses' || asksForLogprobs(body)))) return 'chat';
  const need = transport === 'raw' && rawCannotServe(body);
  if (need) served.noteChatInstead(need);
  return need ? 'chat' : transport;
}

function namesStopString({ deployment }: ServedModel): boolean {
  return deployment.adapter.stopField !== undefined;
}
