import {
  asksForJson,
  type ChatBody,
  type DeclaredTools,
  declaredTools,
  fieldsOf,
  offersTools,
  type RequestBody,
  requiresCall,
  stopStrings,
  textOf,
  tokenLimit,
} from '#core';

/** What a request, and what is known of its deployment, say about the reply to come. */
export interface Expectations {
  tools: DeclaredTools;
  offersTools: boolean;
  requiresCall: boolean;
  /** The one function that `tool_choice` names. */
  requiredName?: string;
  /** `parallel_tool_calls` is false. */
  oneCall: boolean;
  json: boolean;
  /** Absent for several choices, since usage counts them together, and for the -1 that means no limit. */
  tokenLimit?: number;
  stopStrings: readonly string[];
  /** The server says so when a stop string ended a reply. */
  namesStopString: boolean;
  /** Content starts inside the reasoning block. */
  promptOpens: boolean;
  /** The caller or the config turned thinking off; a retry that does so is not counted. */
  thinkingOff: boolean;
  /** The model's output passes no parser of the server's, so nothing of it can be hidden. */
  isRaw: boolean;
}

type Known = Pick<Expectations, 'namesStopString' | 'promptOpens' | 'thinkingOff' | 'isRaw'>;

export function expectationsOf(body: RequestBody, known: Partial<Known> = {}): Expectations {
  const limit = tokenLimit(body);
  return {
    tools: new Map(),
    offersTools: false,
    requiresCall: false,
    requiredName: undefined,
    oneCall: body['parallel_tool_calls'] === false,
    json: asksForJson(body),
    tokenLimit: (body.n ?? 1) > 1 || Number(limit) < 0 ? undefined : limit,
    stopStrings: stopStrings(body),
    namesStopString: false,
    promptOpens: false,
    thinkingOff: false,
    isRaw: false,
    ...known,
  };
}

export function chatExpectationsOf(body: ChatBody, known: Partial<Known> = {}): Expectations {
  const offered = offersTools(body);
  return {
    ...expectationsOf(body, known),
    tools: declaredTools(body),
    offersTools: offered,
    requiresCall: offered && requiresCall(body),
    requiredName: textOf(fieldsOf(fieldsOf(body.tool_choice)['function'])['name']) || undefined,
  };
}
