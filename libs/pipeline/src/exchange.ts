import type { IncomingHttpHeaders } from 'node:http';
import type { ClientApi, ClientRequest } from '#apis';
import { type Caller, type Fields, GatewayError, textOf } from '#core';
import type { Upstream } from '#routing';
import { type Logger, reportUnexpected, type RequestRecord, type RequestTrace, vouch } from '#telemetry';
import { affinityKey } from './affinity.js';
import { Attempt } from './attempt/attempt.js';
import { Cancellation, CLIENT_LEFT, OUT_OF_TIME } from './cancellation.js';
import type { Catalog, Target } from './catalog/catalog.js';
import type { Client } from './delivery/client.js';
import type { Delivery } from './delivery/delivery.js';
import { StreamDelivery } from './delivery/stream.js';
import { WholeDelivery } from './delivery/whole.js';
import { History } from './history.js';
import { prepare } from './prepare/prepare.js';
import { refusalOfControls } from './prepare/server-controls.js';
import { Recovery } from './recovery.js';
import { chargeFor, recordOf } from './settlement.js';

/** A request that has been let in. */
export interface Incoming {
  id: string;
  api: ClientApi;
  body: Fields;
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

/** One request, from its body to its settlement. */
export class Exchange {
  readonly cancellation = new Cancellation();
  private readonly history = new History();
  private readonly fixes = new Set<string>();
  private delivery: Delivery | undefined;
  private deadline: NodeJS.Timeout | undefined;

  constructor(
    private readonly incoming: Incoming,
    private readonly services: Services,
  ) {}

  /** Never rejects: however the request ends, the client is told and it is settled once. */
  async run(): Promise<RequestRecord> {
    const { id, api, body, caller, client } = this.incoming;
    const { history } = this;
    const startedAt = performance.now();
    client.onLeft(() =>
      this.cancellation.cancel(new GatewayError(CLIENT_LEFT, 'The client left.', { code: 'cancelled' })),
    );

    const error = await this.serve().catch((thrown: unknown) => this.fail(thrown));

    clearTimeout(this.deadline);
    caller.settle(history.attempts.flatMap(chargeFor));
    return {
      id: vouch(id),
      api: api.name,
      model: vouch(this.services.catalog.find(textOf(body['model']))?.model.settings.name ?? 'unknown'),
      outcome: history.outcome(error),
      status: error?.status,
      seconds: (performance.now() - startedAt) / 1000,
      fixes: [...this.fixes].map(vouch),
      attempts: history.attempts.map((attempt) => recordOf(attempt, history)),
    };
  }

  private async serve(): Promise<undefined> {
    const { id, api, body, caller } = this.incoming;
    const request = await api.decode(body, { requestId: id, callerId: caller.id });
    const target = this.services.catalog.route(request.body, caller);
    const delivery = this.begin(request, target);

    await this.tryInTurn(request, target, delivery);

    const chosen = this.history.choose(target.model.settings);
    chosen.release();
    const endings = chosen.verdicts.map(({ ending }) => ending);
    await delivery.finish({ endings, usage: chosen.usage, report: this.history.report() });
  }

  private begin(request: ClientRequest, { model }: Target): Delivery {
    const { api, client } = this.incoming;
    const { total } = model.settings.timeouts;
    this.history.omissions = request.findings ?? [];
    for (const fix of request.fixes ?? []) this.fixes.add(fix);
    this.deadline = setTimeout(() => {
      const message = `The request took longer than ${total}s.`;
      this.cancellation.cancel(new GatewayError(OUT_OF_TIME, message, { code: 'timeout' }));
    }, total * 1000);
    const keepAlive = this.services.catalog.config.settings.server.keep_alive_interval;
    return (this.delivery = request.body.stream
      ? new StreamDelivery(client, api, request.encodeStream(), keepAlive)
      : new WholeDelivery(client, api, request));
  }

  /** Makes attempts until one is good or recovery is spent. */
  private async tryInTurn(request: ClientRequest, target: Target, delivery: Delivery): Promise<void> {
    const { cancellation } = this;
    const recovery = new Recovery(target, (name) => {
      const fallback = this.services.catalog.find(name);
      return fallback && !refusalOfControls(request.body, fallback.model.settings) ? fallback : undefined;
    });
    const observe = target.model.settings.mode === 'observe';
    try {
      for (;;) {
        const made = await this.attempt(request, recovery, { delivery, observe }).catch(keepRefusal);
        cancellation.check();
        if (made instanceof Attempt ? recovery.advance(made) : recovery.skip()) continue;
        if (made instanceof GatewayError && this.history.attempts.length === 0) throw made;
        return;
      }
    } finally {
      recovery.close();
    }
  }

  private async attempt(
    request: ClientRequest,
    { step, tried }: Recovery,
    how: { delivery: Delivery; observe: boolean },
  ): Promise<Attempt> {
    const { cancellation } = this;
    const { api, caller, client } = this.incoming;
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
      const prepared = await prepare(request, {
        api: api.name,
        served,
        ...step.changes,
        onFix: (rule) => this.fixes.add(rule),
      });
      cancellation.check();
      attempt = new Attempt(prepared, { reason: step.reason, endpoint, served, client, cancellation, ...how });
      this.history.attempts.push(attempt);
      await attempt.run(this.services.upstream, this.services.trace.attempt());
      return attempt;
    } finally {
      lease.release(attempt?.health ?? 'neutral', caller.id);
    }
  }

  private fail(thrown: unknown): GatewayError {
    const { id, api, client } = this.incoming;
    const error = thrown instanceof GatewayError ? thrown : reportUnexpected(this.services.logger, id, thrown);
    this.history.delivered = undefined;
    if (this.delivery) this.delivery.fail(error, this.history.report());
    else client.sendJson(api.errorBody(error), undefined, error);
    return error;
  }
}

/** A full queue, or a rule that refuses the request, ends one step and not the whole request. */
function keepRefusal(error: unknown): GatewayError {
  if (error instanceof GatewayError) return error;
  throw error;
}
