import type { Body, Json, Reply, RouteName } from './script.js';

export interface ErrorText {
  message: string;
  /** Further members of the error. */
  details?: Json;
}

/** How one version of one server differs from the others on the wire. */
export interface Dialect {
  reasoningFields: string[];
  /** Whether the request switches thinking off in a way that this server reads. */
  thinkingOff(body: Body): boolean;
  /** Why the server answers 400, if it does. */
  refusal?(body: Body, route: RouteName): string | undefined;
  /** The body of that 400, where it differs from other errors. */
  refusalBody?(message: string): Json;
  errorBody(status: number, message: string): Json;
  /** The error for a prompt that does not fit. A server without one carries on. */
  overflow?(tokens: number, limit: number): ErrorText;
  /** The error for a token limit that does not fit beside a prompt that does. */
  overTokenLimit?(asked: number, tokens: number, limit: number): ErrorText | undefined;
  /** The 400 for tools, if it has no parser for their calls. */
  withoutToolParser?(choice: unknown): string;
  /** The reply that takes the place of the overflow error, if the server does not answer 400. */
  overflowReply?(message: string, body: Body): Reply | undefined;
  /** What the server makes of the model's reply. */
  distort?(reply: Reply, body: Body, route: RouteName): Reply;
  /** The last events of a stream that fails, given the error. Default: the error, then `[DONE]`. */
  streamFailure?(error: Json): (Json | string)[];
  /** Its entry in the model list. */
  listing(contextLength: number): Json;
  /** What it answers to GET, outside `/v1`. */
  pages: Record<string, Json | ''>;
  /** How it shows a rendered prompt. */
  rendersBy?: 'tokenize' | 'apply-template' | 'debug-flag';
  /** The member of its `/detokenize` reply that holds the text. Default: `prompt`. */
  detokenizedField?: string;
  /** Its ranking is a bare list of scores. */
  ranksAsList?: boolean;
  /** Request fields that it accepts and does not act on. */
  ignores?: string[];
  /** The field of a choice that names what stopped it. */
  stopField?: string;
  /** `max_tokens` on the completions route, when the request has none. */
  completionLimit?: number;
  acceptsAnyModel?: boolean;
  /** Routes on which a reply cut by the token limit is labelled as finished. */
  hidesTruncation?: RouteName[];
  /** LocalAI v4.3.2's Responses route, which reads only typed items and streams reasoning as text. */
  lossyResponses?: boolean;
}
