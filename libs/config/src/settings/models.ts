import { DEFAULT_POLICY } from '#engine';
import { type Adapter, FINDING_KINDS, type FindingKind, wildcardMatch } from '#engine/protocol';
import {
  delay,
  duration,
  flag,
  flagOrAuto,
  integer,
  list,
  modelName,
  oneOf,
  Required,
  section,
  Setting,
  text,
} from '../validation/index.js';
import { DeploymentSettings, PriceSettings } from './deployments.js';
import { extensible } from './plugins.js';

const { recovery, timeouts } = DEFAULT_POLICY;

class RecoverySettings {
  @Setting(integer(0), 'Further tries after a reply with no usable answer.')
  attempts: number = recovery.attempts;

  @Setting(
    oneOf('auto', 'always', 'never'),
    'Whether a retry may turn thinking off. `auto`: unless the caller asked for thinking.',
  )
  thinking_off: 'auto' | 'always' | 'never' = recovery.thinking_off;

  @Setting(
    oneOf('error', 'pass'),
    'What the client gets once recovery is spent: an error, or the reply as it is, flagged.',
  )
  on_failure: 'error' | 'pass' = recovery.on_failure;

  @Setting(
    list(extensible(FINDING_KINDS)),
    'Kinds of finding, built in or from a plugin, that end a request in an error, where they would be flagged.',
  )
  fail_on: FindingKind[] = [];

  @Setting(flag, 'Whether an answer that breaks off in a stream is continued, where its server can do that.')
  resume: boolean = recovery.resume;
}

class TimeoutSettings {
  @Setting(duration, 'Opening a connection.')
  connect: number = 5;

  @Setting(duration, 'From sending a streamed request to its first token.')
  first_token: number = timeouts.first_token;

  @Setting(duration, 'Between two events of a stream.')
  idle: number = timeouts.idle;

  @Setting(duration, 'The whole request, with all its attempts.')
  total: number = timeouts.total;
}

class QueueSettings {
  @Setting(integer(0), 'How many requests may wait.')
  size: number = 100;

  @Setting(duration, 'How long one may wait.')
  timeout: number = 30;
}

export class HealthSettings {
  @Setting(integer(0), 'Consecutive failures after which a deployment is ejected. 0 means never.')
  failures: number = 5;

  @Setting(duration, 'How long the first ejection lasts. Each further one is longer, up to ten times this.')
  rest: number = 15;

  @Setting(duration, 'How long a server that owes replies may be silent to everyone before its health is asked.')
  overdue: number = 5;

  @Setting(
    flag,
    'Whether a deployment whose replies have clearly more findings than its peers gets only a trickle of requests.',
  )
  degrade: boolean = true;
}

const GENERAL_CONTROLS = [
  'chat_template',
  'kv_transfer_params',
  'logits_processors',
  'vllm_xargs',
  'priority',
  'media_urls',
];

/** The request fields that give a caller power over servers of these kinds. */
export function serverControls(adapters: readonly Adapter[]): string[] {
  return [...new Set([...GENERAL_CONTROLS, ...adapters.flatMap(({ controls = [] }) => controls)])];
}

/** Whether a client may ask for this name, given the models' names and aliases. */
export function isServed(name: string, served: readonly string[]): boolean {
  return served.includes(name) || served.some((pattern) => wildcardMatch(pattern, name));
}

export class ModelSettings {
  @Required(modelName, 'What clients ask for. One `*` makes it a wildcard.')
  name!: string;

  @Setting(list(modelName), 'Other names that clients may ask for.')
  aliases: string[] = [];

  @Setting(text, 'A built-in family, or one from `families`.', {
    otherwise: 'guessed from the served name, else `generic`',
  })
  family?: string;

  @Setting(
    flagOrAuto,
    'Whether the prompt ends inside the reasoning block. `auto` asks `chat_template`, then the server, then the family.',
  )
  prompt_opens_reasoning: 'auto' | boolean = 'auto';

  /** Absolute once loaded. */
  @Setting(
    text,
    "The model's Jinja template, as a path from the config file. It is only read to learn the markup, and how the prompt ends.",
  )
  chat_template?: string;

  @Setting(integer(1), 'The most tokens in a prompt and its reply together. A token limit above it is lowered.', {
    otherwise: 'what the server lists',
  })
  context_window?: number;

  @Setting(integer(1), 'The most tokens in a reply. A token limit above it is lowered.', {
    otherwise: 'what the server lists',
  })
  max_output_tokens?: number;

  @Setting(oneOf('repair', 'observe'), '`observe` reports the same findings, but changes no reply and repeats none.')
  mode: 'repair' | 'observe' = 'repair';

  @Setting(delay, 'A tool call that is still being written after this long starts to stream.', {
    otherwise: 'calls are held until they are complete, unless the client asks',
  })
  stream_calls_after?: number;

  @Setting(flag, 'Whether the text of requests that are not clean is kept, for admins to read and replay.')
  capture: boolean = false;

  @Setting(section(RecoverySettings), 'What to do about a reply with no usable answer.')
  recovery: RecoverySettings = new RecoverySettings();

  @Setting(integer(0), 'Further tries after a connection failure, a 429 or a 5xx.')
  retries: number = DEFAULT_POLICY.retries;

  @Setting(integer(1), 'The cap on attempts: the first, recovery, retries and fallbacks together.')
  max_attempts: number = DEFAULT_POLICY.max_attempts;

  @Setting(list(text), 'Models to try, in order, when this one fails. Their own fallbacks are not followed.')
  fallbacks: string[] = [];

  @Setting(list(text), 'Models to try when the prompt does not fit.', { otherwise: '`fallbacks`' })
  context_fallbacks?: string[];

  @Setting(
    oneOf('least_in_flight', 'prefix_affinity'),
    'How a deployment is chosen. `prefix_affinity` sends a prompt where its start is cached, unless another server would begin sooner.',
  )
  routing: 'least_in_flight' | 'prefix_affinity' = 'prefix_affinity';

  @Setting(section(TimeoutSettings), 'Deadlines for backend calls.')
  timeouts: TimeoutSettings = new TimeoutSettings();

  @Setting(section(QueueSettings), 'Where requests wait while every deployment is at its `max_in_flight`.')
  queue: QueueSettings = new QueueSettings();

  @Setting(section(HealthSettings), 'The circuit breaker, which ejects a failing deployment.')
  health: HealthSettings = new HealthSettings();

  @Setting(section(PriceSettings), 'What tokens cost, for budgets in money.')
  price: PriceSettings = new PriceSettings();

  @Setting(list(text), 'Server-control fields that callers may send.')
  allow_fields: string[] = [];

  @Required(list(section(DeploymentSettings), 1), 'The servers that serve it.')
  deployments!: DeploymentSettings[];
}
