import type { IncomingHttpHeaders } from 'node:http';
import { chatApi } from '#apis';
import { userNameOf } from '#auth';
import {
  Cancellation,
  type Client,
  CLIENT_LEFT,
  ClientResponse,
  type ExchangeResult,
  onFailureIn,
  ReasoningMemory,
  runExchange,
  Summary,
} from '#engine';
import { Recorder } from '#engine/capture';
import {
  type Caller,
  type Charge,
  type ClientApi,
  type ClientRequest,
  type Fields,
  fieldsOf,
  GatewayError,
  invalidRequest,
  isOneOf,
  MEDIA_ROUTES,
  omit,
  type Originals,
  type Reserve,
  sumOf,
  textOf,
  type Upload,
  vouch,
} from '#engine/protocol';
import { idsOf, type Logger, namesIn, reportUnexpected, type RequestRecord, type RequestTrace } from '#observability';
import { type Hooks, PluginError } from '#plugins';
import { type Catalog, namesOf, RequestRouter, type Upstream } from '#routing';
import type { Documents } from '#storage';
import { chargeFor, recordOf } from './settlement.js';

/** A request that has been admitted. */
export interface Incoming {
  id: string;
  api: ClientApi;
  body: Fields;
  originals?: Originals;
  uploads?: Upload[];
  headers: IncomingHttpHeaders;
  caller: Caller;
  client: Client;
  reserve?: Reserve;
}

export interface Services {
  catalog: Catalog;
  upstream: Upstream;
  logger: Logger;
  trace: RequestTrace;
  /** The namespace in which reasoning is kept. */
  reasoning: Documents;
  /** These are absent if there is no plugin. */
  hooks?: Hooks;
}

/** What is known about a request once it has ended. */
export interface Ended {
  record: RequestRecord;
  /** In the currency of the models' prices. */
  spend: number;
  result: ExchangeResult;
  /** It is set if the model that the client asked for has `capture`. */
  recorder?: Recorder;
}

/** The gateway's side of one request: decode it, run the plugins' hooks, route it, hand it to the engine, and charge for it. */
export class InferenceRequest {
  readonly cancellation = new Cancellation();
  private readonly startedAt = performance.now();
  /** The names of the hooks that changed the request. */
  private readonly fixes = new Set<string>();
  /** The name of the model, as the hooks left it. */
  private askedModel: string;
  private router: RequestRouter | undefined;
  private recorder: Recorder | undefined;

  constructor(
    private readonly incoming: Incoming,
    private readonly services: Services,
  ) {
    this.askedModel = textOf(incoming.body['model']);
  }

  /** It never rejects. However the request ends, the client is told, and the caller is charged once. */
  async run(): Promise<Ended> {
    const { id, caller, client } = this.incoming;
    this.cancellation.watch(client);
    const result = await this.exchange().catch((thrown: unknown) => this.refusal(thrown));
    this.router?.close();
    const { summary, error } = result;
    if (error instanceof PluginError) this.services.hooks?.report(error, id);

    // The caller is charged before the reply ends, so that its next request is judged by what this one used.
    const charges: Charge[] = [];
    this.router?.placements.forEach((place, attempt) => charges.push(...chargeFor(attempt, place)));
    const { model, deployment } = summary.lastDelivered?.servedBy ?? this.lastTried;
    const failed = error !== undefined && error.status !== CLIENT_LEFT;
    await caller.settle(charges, { model, deployment, user: this.user, failed });
    result.end();
    const spend = sumOf(charges, ({ cost }) => cost);
    return { record: this.record(result), spend, result, recorder: this.recorder };
  }

  private async exchange(): Promise<ExchangeResult> {
    const { id, api, body, headers, originals, uploads, caller, client, reserve } = this.incoming;
    const { catalog, upstream, trace, hooks, logger } = this.services;
    const { cancellation } = this;
    const mayFallBack = !refusesFallbacks(body) && !caller.disableFallbacks;
    const onFailure = onFailureIn(headers) ?? caller.onFailure;

    const context = { requestId: id, callerId: caller.id, headers, reserve, uploads };
    const decoded = await api.decode(omit(body, 'disable_fallbacks'), context);
    const request = hooks?.hasRequestHooks ? await this.afterHooks(decoded, hooks) : decoded;
    const target = catalog.route(request.body, caller);
    await caller.admitModel?.([request.body.model, ...namesOf(target.model)]);

    const { server, captures } = catalog.config.settings;
    const isCaptured = target.model.settings.capture && !isOneOf(MEDIA_ROUTES, request.route);
    const recorder = isCaptured ? new Recorder(request, captures.max_bytes) : undefined;
    const routed = { id, api: api.name, body: request.body, caller, mayFallBack, cancellation, upstream, recorder };
    this.recorder = recorder;
    this.router = new RequestRouter(catalog, target, { traceHeaders: () => trace.attempt(), ...routed });
    return runExchange({
      request: recorder?.watched() ?? request,
      api,
      originals,
      client,
      router: this.router,
      cancellation,
      onFailure,
      memory: this.memoryFor(request.body.model),
      keepAliveSeconds: server.keep_alive_interval,
      onUnexpected: (error) => reportUnexpected(logger, id, error),
    });
  }

  private memoryFor(model: string): ReasoningMemory | undefined {
    const { catalog, reasoning: documents } = this.services;
    const { reasoning, responses, auth } = catalog.config.settings;
    if (!(reasoning.store ?? responses.store)) return undefined;
    const { id: owner } = this.incoming.caller;
    const quota = { owner, ownerBytes: reasoning.max_key_bytes, totalBytes: reasoning.max_total_bytes };
    return new ReasoningMemory(
      { put: (id, text) => documents.put(id, text, reasoning.ttl, quota), get: (ids) => documents.get(ids) },
      `${auth.master_key} ${owner} ${model}`,
    );
  }

  /** The request as the plugins' hooks leave it. It is routed afterwards, so the key's limits apply to the changed request. */
  private async afterHooks(request: ClientRequest, hooks: Hooks): Promise<ClientRequest> {
    const { id, api, caller, uploads } = this.incoming;
    const { cancellation } = this;
    const form = request.route ? api : chatApi;
    const body = await hooks.runRequestHooks(request.body, {
      who: { id, api: api.name, key: caller.key, team: caller.team },
      modelOf: (name) => this.services.catalog.find(name)?.model.settings.name,
      decode: async (changed) => (await form.decode(changed, { requestId: id, callerId: caller.id, uploads })).body,
      onChange: (rule) => void this.fixes.add(rule),
      onCancel: (listener) => cancellation.onCancel(() => listener(cancellation.reason)),
    });
    this.askedModel = body.model;
    return { ...request, body } as ClientRequest;
  }

  /** The result for a request that never reached the engine. */
  private refusal(thrown: unknown): ExchangeResult {
    const { id, api, client } = this.incoming;
    const error = thrown instanceof GatewayError ? thrown : reportUnexpected(this.services.logger, id, thrown);
    return {
      summary: new Summary(),
      error,
      fixes: new Set(),
      end: () => new ClientResponse(client, api).sendError(error),
    };
  }

  /** A request that nobody served counts under the model that it asked for, and that model's last deployment. */
  private get lastTried(): { model: string; deployment?: string } {
    const model = this.modelName;
    const tried = [...(this.router?.placements.values() ?? [])].map(({ deployment }) => deployment.labels);
    return tried.findLast((labels) => labels.model === model) ?? { model };
  }

  /** The Messages API names the user in `metadata`. */
  private get user(): string | undefined {
    const { caller, body } = this.incoming;
    return (
      caller.user ?? userNameOf(body['user'] ?? body['safety_identifier'] ?? fieldsOf(body['metadata'])['user_id'])
    );
  }

  private get modelName(): string {
    return this.services.catalog.find(this.askedModel)?.model.settings.name ?? 'unknown';
  }

  /** Everything that logs, metrics and traces may know. */
  private record({ summary, error, fixes }: ExchangeResult): RequestRecord {
    const { api, caller } = this.incoming;
    const { key, team, account } = namesIn(caller);
    const { id, clientRequestId } = idsOf(this.incoming);
    return {
      id,
      clientRequestId,
      key,
      team,
      account,
      user: this.user,
      api: api.name,
      model: vouch(this.modelName),
      outcome: summary.outcome(error),
      status: error?.status,
      code: error && (error.status >= 500 || summary.attempts.length === 0) ? vouch(error.code) : undefined,
      seconds: (performance.now() - this.startedAt) / 1000,
      fixes: [...this.fixes, ...fixes].map(vouch),
      attempts: [...(this.router?.placements ?? [])].map(([attempt, place]) => recordOf(attempt, place, summary)),
    };
  }
}

function refusesFallbacks({ disable_fallbacks: value }: Fields): boolean {
  if (value != null && typeof value !== 'boolean') throw invalidRequest('disable_fallbacks', 'must be true or false');
  return value === true;
}
