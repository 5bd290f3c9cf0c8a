import assert from 'node:assert';
import { OpenAI } from 'openai';
import type { Config, DeploymentSettings, ModelSettings } from '#config';
import type { ExchangeResult, ServedModel } from '#engine';
import type { Caller } from '#engine/protocol';
import { engineFetch } from '#fetch';
import { Logger } from '#observability';
import { Catalog, type Deployment, RequestRouter, type RoutedRequest, Upstream } from '#routing';

export const SILENT = new Logger('silent');
export const ANYONE: Caller = {
  id: 'doctor',
  key: 'doctor',
  priority: 0,
  disableFallbacks: false,
  mayUse: () => true,
  settle() {},
};

/** One deployment behind an engine of its own, so that a probe is treated as an application's request is. */
export class ProbeClient {
  readonly deployment: Deployment;
  readonly served: ServedModel;
  private readonly catalog: Catalog;
  private readonly upstream = new Upstream();

  /** `match` fills the `*` of a wildcard. */
  constructor(
    config: Config,
    { model, deployment, match }: { model: ModelSettings; deployment: DeploymentSettings; match: string },
    readonly timeout: number,
  ) {
    const fill = (name: string): string => name.replace('*', () => match);
    const alone = changed(model, {
      name: fill(model.name),
      aliases: [],
      timeouts: changed(model.timeouts, { total: Math.min(timeout, model.timeouts.total) }),
      deployments: [changed(deployment, { model: fill(deployment.model ?? model.name), discover: undefined })],
    });
    this.catalog = new Catalog({ ...config, settings: changed(config.settings, { models: [alone] }) }, SILENT);
    const [only] = this.catalog.models.flatMap(({ deployments }) => deployments);
    assert(only);
    this.deployment = only;
    this.served = only.backend.served();
  }

  /** Makes one call with the `openai` SDK, and returns what the engine found. An error for the client is in the result. */
  async ask(call: (openai: OpenAI, model: string) => Promise<unknown>): Promise<ExchangeResult> {
    let result: ExchangeResult | undefined;
    const fetch = engineFetch({
      routerFor: (request) => this.routerFor(request),
      onResult: (given) => (result = given),
      fetch: () => assert.fail('A probe is always an inference request.'),
    });
    // The engine keeps the deadline, and has the server's address and key.
    const options = { baseURL: 'http://engine/v1', apiKey: 'unused', maxRetries: 0, timeout: 2 ** 31 - 1 };
    await call(new OpenAI({ ...options, fetch, logLevel: 'off' }), this.deployment.labels.model).catch(
      (error: unknown) => {
        if (!result) throw error;
      },
    );
    assert(result);
    return result;
  }

  routerFor(request: Pick<RoutedRequest, 'api' | 'body' | 'cancellation' | 'recorder'>): RequestRouter {
    const target = this.catalog.route({ ...request.body, model: this.deployment.labels.model }, ANYONE);
    const routed = { ...request, id: 'probe', caller: ANYONE, mayFallBack: false, upstream: this.upstream };
    return new RequestRouter(this.catalog, target, routed);
  }

  async close(): Promise<void> {
    this.catalog.close();
    await this.upstream.close();
  }
}

function changed<Section extends object>(section: Section, changes: Partial<Section>): Section {
  return { ...section, ...changes };
}
