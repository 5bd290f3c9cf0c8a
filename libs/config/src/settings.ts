import type { Family, Fields, TransportName } from '#core';

// Durations are in seconds.

export class DeploymentSettings {
  /** Its name in metrics, logs and errors. Default: the URL's host and port. */
  name?: string;
  /** The kind of server. */
  adapter: string = 'openai';
  /** The base URL, as an OpenAI client would be given it. A URL with no path gets `/v1`. */
  url!: string;
  /** The served name. Default: the model's `name`. A `*` takes what the `*` in `name` matched. */
  model?: string;
  api_key?: string;
  /** Default: the adapter's choice. */
  transport?: TransportName;
  /** Request defaults, merged deeply; the request wins. */
  extra_body: Fields = {};
  /** Request fields never to send. */
  drop_fields: string[] = [];
  /** Headers for every call. */
  headers: Record<string, string> = {};
  /** Its share of the traffic within its priority. */
  weight: number = 1;
  /** Lower is preferred; a higher number serves only when every lower one is resting, full or has been tried. */
  priority: number = 0;
  /** The cap on requests in flight, per replica and address. Default: none. */
  max_in_flight?: number;
  /** `dns` makes each address of the URL's host a deployment of its own. */
  discover?: 'dns';
}

export class RecoverySettings {
  /** Further tries after a reply with no usable answer. */
  attempts: number = 1;
  /** Whether a retry may turn thinking off. `auto`: unless the caller asked for thinking. */
  thinking_off: 'auto' | 'always' | 'never' = 'auto';
  /** What the client gets once recovery is spent: an error, or the reply as it is, flagged. */
  on_failure: 'error' | 'pass' = 'error';
}

export class TimeoutSettings {
  connect: number = 5;
  /** From sending a streamed request to its first token. */
  first_token: number = 300;
  /** Between two events of a stream. */
  idle: number = 120;
  /** The whole request, with all its attempts. */
  total: number = 3600;
}

export class QueueSettings {
  /** How many requests may wait while every deployment is at its cap. */
  size: number = 100;
  /** How long one may wait. */
  timeout: number = 30;
}

export class HealthSettings {
  /** Failures in a row after which a deployment rests. 0: never. */
  failures: number = 5;
  /** The first rest. Each further one is longer, up to ten times this. */
  rest: number = 15;
}

export class PriceSettings {
  /** Per million prompt tokens. */
  input: number = 0;
  /** Per million completion tokens. */
  output: number = 0;
}

export class ModelSettings {
  /** What clients ask for. One `*` makes it a wildcard. */
  name!: string;
  aliases: string[] = [];
  /** Default: guessed from the served name, else `generic`. */
  family?: string;
  prompt_opens_reasoning: 'auto' | boolean = 'auto';
  /** A Jinja file, relative to the config file; absolute once loaded. */
  chat_template?: string;
  mode: 'repair' | 'observe' = 'repair';
  recovery: RecoverySettings = new RecoverySettings();
  /** Further tries after a connection failure, a 429 or a 5xx. */
  retries: number = 2;
  /** The cap on recovery, retries and fallbacks together. */
  max_attempts: number = 3;
  fallbacks: string[] = [];
  /** Models to try when the prompt does not fit. Default: `fallbacks`. */
  context_fallbacks?: string[];
  routing: 'least_in_flight' | 'prefix_affinity' = 'least_in_flight';
  timeouts: TimeoutSettings = new TimeoutSettings();
  queue: QueueSettings = new QueueSettings();
  health: HealthSettings = new HealthSettings();
  price: PriceSettings = new PriceSettings();
  /** Server-control fields that callers may send. */
  allow_fields: ServerControl[] = [];
  deployments!: DeploymentSettings[];
}

export const SERVER_CONTROLS = [
  'chat_template',
  'kv_transfer_params',
  'logits_processors',
  'vllm_xargs',
  'priority',
  'media_urls',
] as const;
export type ServerControl = (typeof SERVER_CONTROLS)[number];

/** A family of the operator's own, or changes to a built-in one of the same name. */
export class FamilySettings implements Partial<Family> {
  name!: string;
  /** The family whose values fill in the rest. Default: the built-in one of this name, else `generic`. */
  extends?: string;
  /** A regular expression; served names that match it get this family. */
  match?: string;
  markers?: Family['markers'];
  thinking?: Family['thinking'];
  thinking_on?: Fields;
  thinking_off?: Fields;
  efforts?: Record<string, string>;
  prompt_opens_after?: Family['prompt_opens_after'];
  dialects?: Family['dialects'];
  end_tokens?: string[];
  history?: Family['history'];
}

export class KeySettings {
  /** Its name in usage records and logs. */
  name!: string;
  key!: string;
  /** The models it may use, with `*` as a wildcard. Empty: all. */
  models: string[] = [];
  rpm?: number;
  tpm?: number;
  max_parallel_requests?: number;
  /** Money, by the models' prices, per `budget_duration`. */
  max_budget?: number;
  /** Tokens per `budget_duration`. */
  token_budget?: number;
  /** A number and one of `s`, `m`, `h`, `d`, `w`, `mo`. Default: budgets never renew. */
  budget_duration?: string;
  /** An ISO 8601 date or time. */
  expires?: string;
  blocked: boolean = false;
}

export class AuthSettings {
  /** May use every model, and manage keys. */
  master_key?: string;
  keys: KeySettings[] = [];
}

export class RedisSettings {
  /** `redis://` or, for TLS, `rediss://`. With `sentinel`, it gives only the scheme, credentials and database. */
  url!: string;
  /** Put before every key, so that gateways can share a server. */
  prefix: string = 'telltale:';
  /** A PEM file of authorities to trust, relative to the config file; absolute once loaded. */
  ca_file?: string;
  /** `hosts` are `host:port`. */
  sentinel?: { master: string; hosts: string[]; password?: string };
}

export class ResponsesSettings {
  /** Whether responses are kept, for `previous_response_id`, `item_reference` and reading back. */
  store: boolean = true;
  /** How long one is kept. */
  ttl: number = 86_400;
  /** The most that one stored turn may take. */
  max_bytes: number = 8 * 1024 * 1024;
  /** The most that all of them may take without Redis; the least recently used go first. */
  max_memory_bytes: number = 128 * 1024 * 1024;
  /** Seals `encrypted_content`. Default: the master key; without one, a secret that ends with the process. */
  secret?: string;
}

export class ServerSettings {
  max_body_bytes: number = 32 * 1024 * 1024;
  /** How deeply a request's JSON may nest. */
  max_json_depth: number = 128;
  /** Requests in flight on one replica; past it, a 503. */
  max_in_flight: number = 10_000;
  /** How long a client may take to send its headers. */
  header_timeout: number = 30;
  /** How long a client may take to send its whole request. */
  request_timeout: number = 300;
  /** How long an idle client connection stays open. Keep it above the load balancer's. */
  idle_timeout: number = 75;
  /** The longest silence in a stream before a keep-alive. */
  keep_alive_interval: number = 10;
  /** How long requests may take to finish after SIGTERM. */
  drain_timeout: number = 60;
  /** Origins that browsers may call from, or `*`. */
  cors_origins: string[] = [];
}

export class TracingSettings {
  /** An OTLP/HTTP traces URL, such as `http://collector:4318/v1/traces`. */
  endpoint!: string;
  headers: Record<string, string> = {};
  service_name: string = 'telltale';
  /** The share of new traces to keep. */
  sample_ratio: number = 1;
}

export class LogSettings {
  level: 'debug' | 'info' | 'warn' | 'error' | 'silent' = 'info';
}

export class Settings {
  log: LogSettings = new LogSettings();
  server: ServerSettings = new ServerSettings();
  auth: AuthSettings = new AuthSettings();
  redis?: RedisSettings;
  responses: ResponsesSettings = new ResponsesSettings();
  tracing?: TracingSettings;
  /** A path beside the config file, or a package name. */
  plugins: string[] = [];
  families: FamilySettings[] = [];
  models!: ModelSettings[];
}
