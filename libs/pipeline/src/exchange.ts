import type { IncomingHttpHeaders } from 'node:http';
import type { ClientApi, ClientRequest } from '#apis';
import { type Caller, type Fields, GatewayError, type Originals, textOf } from '#core';
import type { Upstream } from '#routing';
import { type Logger, reportUnexpected, type RequestRecord, type RequestTrace, vouch } from '#telemetry';
import { affinityKey } from './affinity.js';
import { Attempt } from './attempt/attempt.js';
import { Attempts } from './attempts.js';
import { Cancellation } from './cancellation.js';
import type { Catalog, Target } from './catalog/catalog.js';
import type { Client } from './delivery/client.js';
import { type Delivery, deliveryFor } from './delivery/delivery.js';
import { prepare } from './prepare/prepare.js';
import { Recovery } from './recovery.js';
import { chargeFor, recordOf } from './settlement.js';

/** A request that has been let in. */
export interface Incoming {
  id: string;
  api: ClientApi;
  body: Fields;
  originals?: Originals;
  headers: IncomingHttpHeaders;
  caller: Caller;
  client: Client;
}

export interface Services {
  catalog: Catalog;
  upstream: Upstream;
  logger: Logger;
  trace: RequestTrace;
}

/** One request, in the order in which things happen to it: decode, route, attempt, deliver, settle. */
export class Exchange {
  readonly cancellation = new Cancellation();
  private readonly startedAt = performance.now();
  private readonly attempts = new Attempts();
  /** The names of the rules that rephrased the request. */
  private readonly fixes = new Set<string>();
  private delivery: Delivery | undefined;

  constructor(
    private readonly incoming: Incoming,
    private readonly services: Services,
  ) {}

  /** Never rejects: however the request ends, the client is told and it is settled once. */
  async run(): Promise<RequestRecord> {
    this.cancellation.watch(this.incoming.client);
    const error = await this.serve().catch((thrown: unknown) => this.fail(thrown));
    return this.settle(error);
  }

  private async serve(): Promise<undefined> {
    const { id, api, body, caller, client } = this.incoming;
    const { catalog } = this.services;

    const request = await api.decode(body, { requestId: id, callerId: caller.id });
    const target = catalog.route(request.body, caller);
    this.attempts.omissions = request.findings ?? [];
    for (const fix of request.fixes ?? []) this.fixes.add(fix);

    this.cancellation.setDeadline(target.model.settings.timeouts.total);
    this.delivery = deliveryFor(request, api, client, catalog.config.settings.server);
    await this.attemptInTurn(request, target, this.delivery);

    const chosen = this.attempts.choose(target.model.settings);
    chosen.release();
    const endings = chosen.verdicts.map(({ ending }) => ending);
    await this.delivery.finish({ endings, usage: chosen.usage, report: this.attempts.report() });
  }

  /** Makes attempts until one is good or recovery is spent. */
  private async attemptInTurn(request: ClientRequest, target: Target, delivery: Delivery): Promise<void> {
    const recovery = new Recovery(target, (name) => this.services.catalog.findFallback(name, request.body));
    const observe = target.model.settings.mode === 'observe';
    let result: Attempt | GatewayError;
    try {
      do {
        result = await this.attempt(request, recovery, { delivery, observe }).catch(keepRefusal);
        this.cancellation.check();
      } while (recovery.advance(result));
    } finally {
      recovery.close();
    }
    if (result instanceof GatewayError && this.attempts.all.length === 0) throw result;
  }

  /** Takes a slot on a deployment, fits the request to it, and makes the call. The reply is mended as it arrives. */
  private async attempt(
    request: ClientRequest,
    { step, tried }: Recovery,
    how: { delivery: Delivery; observe: boolean },
  ): Promise<Attempt> {
    const { cancellation } = this;
    const { api, originals, caller, client } = this.incoming;
    if (step.waitSeconds) await cancellation.sleep(step.waitSeconds);
    const lease = await step.target.model.pool.acquire({
      avoid: tried,
      affinityKey: () => affinityKey(request.body),
      onCancel: (listener) => cancellation.onCancel(listener),
    });
    let attempt: Attempt | undefined;
    try {
      const { endpoint } = lease;
      const served = endpoint.member.serving(step.target.wild);
      const onFix = (rule: string): void => void this.fixes.add(rule);
      const prepared = await prepare(request, { api: api.name, served, onFix, ...step.changes });
      cancellation.check();

      attempt = new Attempt(prepared, {
        reason: step.reason,
        endpoint,
        served,
        originals,
        client,
        cancellation,
        ...how,
      });
      this.attempts.all.push(attempt);
      await attempt.run(this.services.upstream, this.services.trace.attempt());
      return attempt;
    } finally {
      lease.release(attempt?.health ?? 'neutral', caller.id);
    }
  }

  private fail(thrown: unknown): GatewayError {
    const { id, api, client } = this.incoming;
    const error = thrown instanceof GatewayError ? thrown : reportUnexpected(this.services.logger, id, thrown);
    this.attempts.delivered = undefined;
    if (this.delivery) this.delivery.fail(error, this.attempts.report());
    else client.sendJson(api.errorBody(error), undefined, error);
    return error;
  }

  /** Charges the caller, and returns all that telemetry may know. */
  private settle(error: GatewayError | undefined): RequestRecord {
    const { id, api, body, caller } = this.incoming;
    const { attempts } = this;
    this.cancellation.clearDeadline();
    caller.settle(attempts.all.flatMap(chargeFor));
    return {
      id: vouch(id),
      api: api.name,
      model: vouch(this.services.catalog.find(textOf(body['model']))?.model.settings.name ?? 'unknown'),
      outcome: attempts.outcome(error),
      status: error?.status,
      seconds: (performance.now() - this.startedAt) / 1000,
      fixes: [...this.fixes].map(vouch),
      attempts: attempts.all.map((attempt) => recordOf(attempt, attempts)),
    };
  }
}

/** A full queue, or a rule that refuses the request, ends one step and not the whole request. */
function keepRefusal(error: unknown): GatewayError {
  if (error instanceof GatewayError) return error;
  throw error;
}
