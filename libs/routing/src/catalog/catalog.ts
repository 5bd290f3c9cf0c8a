import { type Config, type ModelSettings, serverControls } from '#config';
import { type Caller, GatewayError, type RequestBody, someOf, wildcardMatch } from '#engine/protocol';
import type { Logger } from '#observability';
import { Pool } from '../pool/pool.js';
import { RetryBudget } from '../retries.js';
import { Backends } from './backends.js';
import { Deployment } from './deployment.js';
import { type Control, controlNamed, forbiddenControl } from './server-controls.js';

const MAX_NAME_CHARS = 256;

export interface Model {
  settings: ModelSettings;
  deployments: readonly Deployment[];
  /** The server-control fields that its callers may not send. */
  forbidden: readonly Control[];
  pool: Pool<Deployment>;
  retryBudget: RetryBudget;
}

/** A model as a name led to it. */
export interface Target {
  model: Model;
  /** What the `*` matched, if the name was a wildcard's. */
  match: string;
}

/** The models of one config. A reload makes a new catalog, and requests keep the one they began with. */
export class Catalog {
  readonly models: readonly Model[];
  private readonly backends: Backends;
  private readonly exact = new Map<string, Model>();
  private readonly wildcards: { pattern: string; model: Model }[] = [];

  constructor(
    readonly config: Config,
    logger: Logger,
    previous?: Catalog,
  ) {
    this.backends = new Backends(config, logger);
    const before = new Map(previous?.models.map((model) => [model.settings.name, model]));
    this.models = config.settings.models.map((model) => {
      const deployments = model.deployments.map(
        (settings) => new Deployment(settings, model, this.backends.get(model, settings, previous?.backends)),
      );
      return assemble(model, deployments, logger, before.get(model.name));
    });
    for (const model of this.models) {
      for (const name of namesOf(model)) {
        if (name.includes('*')) this.wildcards.push({ pattern: name, model });
        else this.exact.set(name, model);
      }
    }
    this.wildcards.sort((a, b) => b.pattern.length - a.pattern.length);
  }

  modelsFor(caller: Caller): Model[] {
    return this.models.filter((model) => mayUse(caller, model));
  }

  /** The names that a caller can be shown: all that it may use, but the wildcards. */
  namesFor(caller: Caller): string[] {
    return [...this.exact].filter(([, model]) => mayUse(caller, model)).map(([name]) => name);
  }

  /** The model of this name, if there is one and the caller may use it. */
  require(name: string, caller: Caller): Target {
    const target = this.find(name);
    if (target && mayUse(caller, target.model, name)) return target;
    const choices = someOf(this.namesFor(caller));
    const problem = target ? 'is not allowed for this API key' : 'does not exist';
    const message = `The model '${name.slice(0, MAX_NAME_CHARS)}' ${problem}.${choices && ` Choose from: ${choices}.`}`;
    throw new GatewayError(target ? 403 : 404, message, {
      code: target ? 'model_not_allowed' : 'model_not_found',
      param: 'model',
    });
  }

  /** Where a request goes. Throws if it may not. */
  route(body: RequestBody, caller: Caller): Target {
    const target = this.require(body.model, caller);
    const forbidden = forbiddenControl(body, target.model.forbidden);
    if (forbidden) throw forbidden;
    return target;
  }

  /** The model of this name, if the caller may use it and its settings let it take this request. */
  findFallback(name: string, body: RequestBody, caller: Caller): Target | undefined {
    const target = this.find(name);
    const isAllowed = target && mayUse(caller, target.model, name);
    return isAllowed && !forbiddenControl(body, target.model.forbidden) ? target : undefined;
  }

  /** An exact name wins, then the longest wildcard. */
  find(name: string): Target | undefined {
    const named = this.exact.get(name);
    if (named) return { model: named, match: named.settings.name.includes('*') ? name : '' };
    if (name.length > MAX_NAME_CHARS) return undefined;
    for (const { pattern, model } of this.wildcards) {
      const match = wildcardMatch(pattern, name);
      if (match) return { model, match };
    }
    return undefined;
  }

  close(): void {
    for (const { pool } of this.models) pool.close();
  }
}

/** The deployments of a model that may get this caller's requests. */
export function reachable({ deployments }: Model, caller: Caller): readonly Deployment[] {
  return caller.allowExternal === false ? deployments.filter(({ settings }) => !settings.external) : deployments;
}

function mayUse(caller: Caller, model: Model, ...asked: string[]): boolean {
  return caller.mayUse([...asked, ...namesOf(model)]) && reachable(model, caller).length > 0;
}

export function namesOf({ settings }: Model): string[] {
  return [settings.name, ...settings.aliases];
}

function assemble(settings: ModelSettings, deployments: Deployment[], logger: Logger, before?: Model): Model {
  const pool = new Pool({
    model: settings,
    members: deployments,
    logger,
    probe: ({ member, origin }, checksAccess) => member.probe(origin, checksAccess),
    previous: before?.pool,
  });
  const adapters = deployments.map(({ adapter }) => adapter);
  const forbidden = serverControls(adapters)
    .filter((control) => !settings.allow_fields.includes(control))
    .map(controlNamed);
  return { settings, deployments, forbidden, pool, retryBudget: before?.retryBudget ?? new RetryBudget() };
}
