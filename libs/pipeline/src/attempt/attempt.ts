import { asksForLogprobs, encodeJson, type GatewayError, type Originals, type Usage } from '#core';
import { type Fault, Inspection, Observation, type Verdict } from '#repair';
import type { Endpoint, LeaseResult, Upstream } from '#routing';
import type { AttemptReason } from '#telemetry';
import type { ReplyReader } from '#transports';
import type { Cancellation } from '../cancellation.js';
import type { Deployment } from '../catalog/deployment.js';
import type { ServedModel } from '../catalog/served-model.js';
import type { Client } from '../delivery/client.js';
import type { Delivery } from '../delivery/delivery.js';
import type { Prepared } from '../prepare/prepare.js';
import { BackendCall, type CallEnd } from './backend-call.js';
import { failureOf, interpretError } from './failures.js';
import { Gate } from './gate.js';

export interface AttemptOptions {
  reason: AttemptReason;
  endpoint: Endpoint<Deployment>;
  served: ServedModel;
  originals?: Originals;
  observe: boolean;
  client: Client;
  delivery: Delivery;
  cancellation: Cancellation;
}

/** One call to one deployment, mended on its way to the client and then judged. */
export class Attempt {
  readonly startedAt = performance.now();
  endedAt = this.startedAt;
  end: CallEnd = { kind: 'cancelled' };
  /** One for each choice, if the server replied. */
  verdicts: readonly Verdict[] = [];
  /** Why the reply is of no use. */
  fault: Fault | undefined;
  /** What the client is told if nothing better comes. */
  failure: GatewayError | undefined;
  readonly call: BackendCall;
  readonly reader: ReplyReader;
  readonly gate: Gate;
  private readonly choices: Inspection[] = [];
  private readonly keepsLogprobs: boolean;

  constructor(
    readonly prepared: Prepared,
    readonly options: AttemptOptions,
  ) {
    const { client, delivery, cancellation } = options;
    const { adapter, context } = this.deployment;
    this.keepsLogprobs = asksForLogprobs(prepared.backendRequest.body);
    this.gate = new Gate(delivery);
    this.reader = prepared.backendRequest.read((index) => this.openChoice(index), {
      choices: prepared.choices,
      stopField: adapter.stopField,
      report: (finding) => this.choices[0]?.report(finding),
    });
    const timeouts = delivery.isLive ? context.model.timeouts : undefined;
    this.call = new BackendCall({ reader: this.reader, gate: this.gate, client, cancellation, timeouts });
  }

  get deployment(): Deployment {
    return this.options.endpoint.member;
  }

  get usage(): Usage | undefined {
    return this.reader.usage;
  }

  /** Whether another attempt could follow in the same reply. Two attempts' logprobs would not fit one text. */
  get isRepeatable(): boolean {
    const { committed, passedChars } = this.gate;
    return !committed && !(this.keepsLogprobs && passedChars > 0);
  }

  /** What the attempt says about its endpoint. */
  get health(): LeaseResult {
    const { end, fault } = this;
    if (end.kind === 'cancelled') return 'neutral';
    if (end.kind === 'timeout') return 'suspect';
    if (end.kind === 'unreachable') return end.sent ? 'suspect' : 'down';
    if (end.kind === 'refused') return healthAfter(end.error.status);
    if (!fault) return 'ok';
    const isOfTheRequest = fault.lastResort !== 'error' || this.verdicts[0]?.ending.reason === 'length';
    return isOfTheRequest ? 'neutral' : 'suspect';
  }

  async run(upstream: Upstream, traceHeaders?: Record<string, string>): Promise<void> {
    const { deployment } = this;
    const { route, body } = this.prepared.backendRequest;
    const end = await this.call.run(upstream, {
      origin: this.options.endpoint.origin,
      path: deployment.pathTo(route),
      headers: traceHeaders ? { ...deployment.headers, ...traceHeaders } : deployment.headers,
      body: await encodeJson(body, this.options.originals),
      connectTimeout: deployment.context.model.timeouts.connect,
    });
    this.endedAt = performance.now();
    this.end = end.kind === 'refused' ? { ...end, error: interpretError(end.error, deployment) } : end;
    if (end.kind === 'replied') this.judge(end.broken !== undefined);
    this.failure = failureOf(this.end, this.fault, deployment);
  }

  /** Gives the client all that was waiting for this attempt to be chosen. */
  release(): void {
    this.verdicts.forEach(({ withheld }, choice) => withheld.forEach((event) => this.gate.push(event, choice)));
    this.gate.release();
  }

  private openChoice(index: number): Inspection {
    const {
      gate,
      prepared: { expectations, mending },
    } = this;
    // Logprobs belong to the text as the model wrote it, so a reply that has them cannot be mended.
    const Choice = this.options.observe || this.keepsLogprobs ? Observation : Inspection;
    const choice = new Choice(expectations, mending, (event) => gate.push(event, index));
    this.choices.push(choice);
    return choice;
  }

  private judge(broken: boolean): void {
    this.gate.close();
    this.reader.end(broken);
    if (this.gate.committed) this.gate.release();
    this.gate.flush();
    this.options.served.splitsReasoning ||= this.choices.some(({ serverSplits }) => serverSplits);
    this.verdicts = this.choices.map((choice) => choice.verdict());
    this.fault = faultOfReply(this.verdicts);
  }
}

/** Of several choices, one that is usable makes the reply usable, unless the stream broke. */
function faultOfReply(verdicts: readonly Verdict[]): Fault | undefined {
  const faults = verdicts.map(({ fault }) => fault);
  const broken = faults.find((fault) => fault?.kind === 'stream_broken');
  if (broken || faults.includes(undefined)) return broken;
  return faults.find((fault) => fault?.lastResort !== 'error') ?? faults[0];
}

function healthAfter(status: number): LeaseResult {
  if (status >= 502 && status <= 504) return 'down';
  // A wrong key or served name is the deployment's trouble, though it is a 4xx.
  return status >= 500 || status < 400 || [401, 403, 404].includes(status) ? 'suspect' : 'neutral';
}
