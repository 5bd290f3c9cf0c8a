import { LRUCache } from 'lru-cache';
import {
  type Adapter,
  type Fields,
  type LogDetails,
  type LogMessage,
  type LogMethod,
  textOf,
  type TransportName,
} from '#engine/protocol';
import type { Families } from '#engine/models/families';
import type { ChatTemplate } from '#engine/models/learning';
import type { BackendServer } from './backend-server.js';
import type { ModelList } from './model-list.js';
import { ServedModel } from './served-model.js';

/** Behind a wildcard, clients choose the served names, so their number is capped. */
const MAX_SERVED_NAMES = 256;
/** A server can be upgraded behind the same address. */
const VERSION_KNOWN_MS = 60_000;
/** The version goes into public reports, so only text of this form is accepted. */
export const VERSION_FORM = /^[\w.+() -]{1,64}$/;

/** The settings that decide how requests are written for a server. They are spelt as in the config file. */
export interface BackendSettings {
  /** The name that clients use. It may suggest the family. */
  name: string;
  /** The name that the server uses, with a `*` where it depends on what the client asks for. */
  served: string;
  mode: 'repair' | 'observe';
  family?: string;
  prompt_opens_reasoning: 'auto' | boolean;
  context_window?: number;
  max_output_tokens?: number;
  transport?: TransportName;
  extra_body: Fields;
  drop_fields: readonly string[];
  /** It is only used to keep the key out of error messages. */
  api_key?: string;
  /** An external server may charge for each request, so it gets no probes. */
  external?: boolean;
}

export interface BackendParts {
  adapter: Adapter;
  families: Families;
  /** The model's `chat_template`, if the operator gave one. */
  template?: ChatTemplate;
  server: BackendServer;
  list: ModelList;
  /** Logs what has been learned about the server. */
  log?: LogMethod;
}

/** The ways in which a server may be probed. */
interface Probes {
  renderPrompt?: Adapter['renderPrompt'];
  countsStreams?: Adapter['countsStreams'];
  /** It may be sent chat requests, for their token counts. A server that may be a paid provider is not. */
  mayGenerate?: boolean;
}

/** One model's server as the engine sees it: its settings, and everything that has been learned about it. */
export class Backend {
  readonly adapter: Adapter;
  readonly probes: Probes;
  private readonly servedModels = new LRUCache<string, ServedModel>({ max: MAX_SERVED_NAMES });
  private readonly logged = new Set<string>();
  private known: { version: Promise<string | undefined>; until: number } | undefined;

  constructor(
    readonly settings: BackendSettings,
    readonly parts: BackendParts,
  ) {
    this.adapter = parts.adapter;
    this.probes = settings.external ? {} : probesOf(parts.adapter);
  }

  get isWildcard(): boolean {
    return this.settings.served.includes('*');
  }

  /** `match` is what the `*` in the model's name matched. */
  served(match = '*'): ServedModel {
    const name = this.settings.served.replace('*', () => match);
    let served = this.servedModels.get(name);
    if (!served) this.servedModels.set(name, (served = new ServedModel(this, name)));
    return served;
  }

  /** The version that the server reports, if it reports one. */
  version(): Promise<string | undefined> {
    if (!this.known || this.known.until < performance.now()) {
      this.known = { version: this.askVersion(), until: performance.now() + VERSION_KNOWN_MS };
    }
    return this.known.version;
  }

  /** Logs a line only the first time for each subject. */
  logOnce<const Message extends string, const Details extends object>(
    subject: string,
    message: LogMessage<Message>,
    details?: LogDetails<Details>,
  ): void {
    if (this.logged.has(subject)) return;
    this.logged.add(subject);
    this.parts.log?.<Message, Details>(message, details);
  }

  /** Some servers quote the key that they refuse. A key as short as `EMPTY` is a placeholder, and may be a word too. */
  withoutKey(message: string): string {
    const { api_key: key = '' } = this.settings;
    return key.length < 8 ? message : message.replaceAll(key, '[key]');
  }

  private async askVersion(): Promise<string | undefined> {
    const response = await this.parts.server.get(this.adapter.versionPath ?? '/version').catch(() => undefined);
    const version = textOf(response?.['version'] ?? response?.['build_info']);
    return VERSION_FORM.test(version) ? version : undefined;
  }
}

function probesOf(adapter: Adapter): Probes {
  return {
    renderPrompt: adapter.renderPrompt?.bind(adapter),
    countsStreams: adapter.countsStreams?.bind(adapter),
    mayGenerate: !adapter.mayBeStrict,
  };
}
