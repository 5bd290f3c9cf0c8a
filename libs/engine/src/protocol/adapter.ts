import type { BackendError } from './errors.js';
import type { Stage } from './events.js';
import type { Family } from './family.js';
import type { Fields } from './fields.js';
import type { Finding, FindingKind } from './findings.js';
import type { BackendRoute, ChatBody, RequestBody, TransportName } from './request.js';

/**
 * How one kind of server differs from plain OpenAI-compatible behaviour. An adapter only translates: sockets,
 * retries and metering are the gateway's.
 *
 * @example
 * const acme: Adapter = { name: 'acme', rules: [dropFields('no_seed', ['seed'])] };
 */
export interface Adapter {
  /** What operators write after `adapter:`. */
  name: string;
  /** These apply in order to the chat form of every conversation, whichever transport then carries it. */
  rules?: readonly RequestRule<ChatBody>[];
  /** These apply to the finished body for a route other than chat. */
  routeRules?: Partial<Record<Exclude<BackendRoute, '/chat/completions'>, readonly RequestRule[]>>;
  /** Rules for conversations that only some versions or set-ups of the server need. */
  concessions?: readonly RewriteRule[];
  /** Request fields that reach the server's admin tools or run code there, such as `metadata.mcp_servers`. They are refused. */
  controls?: readonly string[];
  /** These stages see a reply before the gateway's own stages do. */
  stages?: readonly StageFactory[];
  /** Request fields that the server assumes when they are absent. */
  assumes?: Fields;
  /** The server may refuse any field that OpenAI's API lacks, so none is added for a model that is not known to need it. */
  mayBeStrict?: boolean;
  /** The field of a choice in which the server names the stop string that matched. */
  stopField?: string;
  /** A route, from the server's root, that answers 200 while it is healthy. If it is absent or a 404, the model list is used. */
  healthPath?: string;
  /** A route, from the server's root, whose JSON has its `version` or `build_info`. Default: `/version`. */
  versionPath?: string;
  /** The transport to use where the config names none. Default: `chat`. */
  defaultTransport?(family: Family): TransportName;
  /** Whether a request must go over `chat` although the deployment's transport is `responses`. */
  needsChat?(body: ChatBody, context: RuleContext): boolean;
  /** Whether only a stream shows that the model stopped inside a call of these tools. One is then asked for. */
  hidesUnfinishedCalls?(body: ChatBody, family: Family): boolean;
  /** The fields that make the server continue a last assistant message, if it can for this family. */
  continuation?(family: Family): Fields | undefined;
  /** Returns a request under which the server's grammar allows only valid calls of these functions. */
  forceCalls?(body: ChatBody, names: readonly string[]): ChatBody;
  /** Corrects an error whose status or code misleads. */
  readError?(error: BackendError): BackendError;
  /** Returns the server's error message, if this event of a stream presents one as the model's text. */
  failureIn?(event: Fields): string | undefined;
  /** It ends a reply with `stop` even if the token limit cut it. */
  hidesTruncation?: boolean;
  /** It closes a stream without a message where it would answer a non-streaming request with an error. */
  hidesStreamErrors?: boolean;
  /** Whether every chat stream of this model that finishes has token counts. One that ends with zeros has then failed. */
  countsStreams?(model: string, server: Server): Promise<boolean>;
  /** The prompt that the server would give the model for this conversation; empty if it does not tell. */
  renderPrompt?(body: ChatBody, server: Server): Promise<string>;
  /** The number of tokens in that prompt, by the server's tokenizer. Without it, clients get an estimate. */
  countTokens?(body: ChatBody, server: Server): Promise<number>;
  /** Whether this is its kind of server, given an entry of the server's model list. */
  recognises?(listed: Fields, server: Server): boolean | Promise<boolean>;
  /** What to change at the server so that a finding stops. */
  cures?: Partial<Record<AnyKind, string>>;
}

/** A built-in kind of finding, or one of the plugin's `findings`. */
type AnyKind = FindingKind | (string & {});

/** One way in which a request is rewritten. Each use is counted under its name. */
export interface RequestRule<Body extends RequestBody = RequestBody> {
  name: string;
  /** Returns the same body if there is nothing to do, else a changed copy. Throw a `GatewayError` to refuse. */
  apply(body: Body, context: RuleContext): Body;
  /** If the server refuses a request that this rule changed, the request is sent again without the rule. */
  optional?: boolean;
}

/** A rewrite that applies after the server has refused what it changes. The request is then sent again. */
export interface RewriteRule extends RequestRule<ChatBody> {
  /** It must match only that refusal's message, because the rule then applies to every caller for some minutes. */
  refusal: RegExp;
}

export interface RuleContext {
  family: Family;
  /** Whether thinking is to be on; absent if that is left to the model. */
  thinking?: boolean;
  /** The transport that will carry the conversation. */
  transport?: TransportName;
  /** The client gets the reply as the server sends it, so no stage can undo what a rule changes. */
  observes?: boolean;
}

/** Makes the stage for one choice of one attempt, or returns `next` if it has nothing to do there. */
export type StageFactory = (next: Stage, context: StageContext) => Stage;

export interface StageContext {
  /** The request in chat form, with the deployment's defaults. */
  request: ChatBody;
  family: Family;
  /** Puts a finding in the reply's report, the metrics and the log. */
  report(this: void, finding: Omit<Finding, 'kind'> & { kind: AnyKind }): void;
}

/** Makes requests to the server outside the hot path. Paths start at the server's root (`/tokenize`); a reply other than 2xx rejects. */
export interface Server {
  get(path: string): Promise<Fields>;
  post(path: string, body: Fields): Promise<Fields>;
}
