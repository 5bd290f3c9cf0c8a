import type { ModelSettings } from '#config';
import { type GatewayError, sumOf, tryAgainShortly } from '#engine/protocol';
import { CacheRouter } from '../affinity/cache-router.js';
import type { PromptBlocks } from '../affinity/prompt-blocks.js';
import { ServerCache } from '../affinity/server-cache.js';
import { type Claimant, Queue } from '../queue.js';
import type { Call } from './activity.js';
import { byLoad, candidatesFor, healthiest } from './balancing.js';
import { Discovery, type Resolver } from './discovery.js';
import { type Host, HostSet } from './hosts.js';
import type { Endpoint, Lease, Member, PoolStatus, LeaseRequest } from './types.js';
import { HealthMonitor, type HealthMonitorOptions } from './health-monitor.js';
import { QualityComparison, type Sample } from './quality.js';

/** A degraded endpoint gets one request in this many, so that its recovery can be seen. */
const TRICKLE = 20;
const ANYONE: Claimant = { id: '', priority: 0 };

export interface PoolOptions<M extends Member> extends HealthMonitorOptions<M> {
  members: readonly M[];
  /** The same model's pool before a reload. Load, health and the queue carry over. */
  previous?: Pool<M>;
  resolve?: Resolver;
}

/** One model's deployments: which one serves a request, which ones are ejected, and who waits. */
export class Pool<M extends Member> {
  private readonly model: ModelSettings;
  private readonly members: readonly M[];
  private readonly hosts: HostSet<M>;
  private readonly queue: Queue;
  private readonly monitor: HealthMonitor<M>;
  /** The key is the deployment's URL. */
  private readonly discoveries = new Map<string, Discovery>();
  /** A moving average of the time until a call's first token or reply. */
  private usualWaitMs = 0;
  /** These are made when they are first needed, so a model with one deployment has neither. */
  private cacheRouter: CacheRouter | undefined;
  private comparison: QualityComparison | undefined;
  private leases = 0;
  private closed = false;

  /** The pool keeps no reference to `previous`. Otherwise each reload would keep every earlier config in memory. */
  constructor({ previous, members, resolve, ...options }: PoolOptions<M>) {
    const { model, logger } = options;
    this.model = model;
    this.members = members;
    this.hosts = new HostSet(previous?.hosts);
    this.queue = previous?.queue ?? new Queue();
    this.cacheRouter = previous?.cacheRouter;
    this.comparison = previous?.comparison;
    this.monitor = new HealthMonitor(options, this.hosts, () => this.queue.advance());
    for (const member of members) {
      const { url, discover } = member.settings;
      if (!discover || this.discoveries.has(url)) continue;
      const known = previous?.discoveries.get(url)?.origins;
      const onAnswer = (): void => this.updateHosts();
      this.discoveries.set(url, new Discovery({ model: model.name, member, logger, resolve, known, onAnswer }));
    }
    this.updateHosts();
  }

  /** Returns at once unless the request has to wait. Fails with a 429 or a 503. */
  acquire(request: LeaseRequest<M>): Lease<M> | Promise<Lease<M>> {
    const lease = this.take(request);
    if (lease) return lease;
    const { size, timeout } = this.model.queue;
    return this.queue.wait({
      caller: request.caller ?? ANYONE,
      // A request that only some endpoints can serve must not hold up the others.
      group: request.accepts ?? (request.avoid.map(({ member, origin }) => member.name + origin).join() || this),
      take: () => this.take(request),
      size: this.hosts.all.length > 0 ? size : Infinity,
      full: () => this.refusal(429, 'queue_full', 'is at its limit of requests in flight, and its queue is full'),
      seconds: timeout,
      timedOut: () => this.refusal(503, 'queue_timeout', `had no deployment free within ${timeout}s`),
      onCancel: (listener) => request.onCancel(listener),
    });
  }

  /** Whether a request that has tried these endpoints would go to another one next. */
  hasUntried(tried: readonly Endpoint<M>[], accepts: (member: M) => boolean = () => true): boolean {
    const able = this.hosts.all.filter(({ endpoint }) => accepts(endpoint.member));
    return healthiest(able, tried).some(({ endpoint }) => !tried.includes(endpoint));
  }

  status(): PoolStatus {
    const areAllEjected = this.hosts.all.every(({ state }) => state.health.isEjected);
    const deployments = this.members.map((member) => {
      const states = this.hosts.all.filter(({ endpoint }) => endpoint.member === member).map(({ state }) => state);
      return {
        name: member.name,
        endpoints: states.length,
        serving: sumOf(states, ({ health }) => Number(health.isServing)),
        ejected: areAllEjected ? 0 : sumOf(states, ({ health }) => Number(health.isEjected)),
        degradedBy: states.flatMap(({ quality }) => quality.degradedBy ?? []),
        silentMs: Math.max(0, ...states.map(({ activity }) => activity.unusualSilenceAt(performance.now()))),
        inFlight: sumOf(states, ({ inFlight }) => inFlight),
      };
    });
    return { queued: this.queue.length, deployments };
  }

  /** Stops probes and lookups. Requests that began on this pool can still wait, acquire and release. */
  close(): void {
    this.closed = true;
    this.monitor.close();
    for (const discovery of this.discoveries.values()) discovery.close();
  }

  private take(request: LeaseRequest<M>): Lease<M> | undefined {
    if (this.hosts.all.length === 0 && ![...this.discoveries.values()].some(({ pending }) => pending)) {
      throw this.refusal(503, 'no_deployment', 'has no deployment, since DNS gave no address');
    }
    const isTrickle = this.leases % TRICKLE === 0 && request.avoid.length === 0;
    const candidates = candidatesFor(this.hosts.all, request, isTrickle);
    if (candidates.length === 0) return undefined;
    const prompt = this.model.routing === 'prefix_affinity' && this.hosts.all.length > 1 ? request.prompt() : undefined;
    const host =
      candidates.length === 1 ? candidates[0] : byLoad(candidates, prompt && this.byCache(candidates, prompt));
    return host && this.lease(host, request, prompt);
  }

  private byCache(hosts: readonly Host<M>[], prompt: PromptBlocks): Host<M> | undefined {
    const replicas = hosts.map((host) => {
      const { seed, endpoint, state } = host;
      const cache = (state.cache ??= new ServerCache());
      return { host, seed, weight: endpoint.member.settings.weight, inFlight: state.inFlight, cache };
    });
    return (this.cacheRouter ??= new CacheRouter()).choose(replicas, prompt, performance.now())?.host;
  }

  private get compares(): boolean {
    return this.model.health.degrade && this.hosts.all.length > 1;
  }

  private compare(host: Host<M>, sample: Sample): void {
    const { quality } = host.state;
    const wasDegraded = quality.degradedBy !== undefined;
    const peers = this.hosts.all.filter(({ state }) => state !== host.state).map(({ state }) => state.quality);
    (this.comparison ??= new QualityComparison()).record(quality, peers, sample);
    if (wasDegraded !== (quality.degradedBy !== undefined)) this.monitor.logQuality(host);
  }

  private lease(host: Host<M>, request: LeaseRequest<M>, prompt?: PromptBlocks): Lease<M> {
    const { endpoint, state } = host;
    const { caller = ANYONE, hasFallback = false } = request;
    const { health, activity } = state;
    const { circuit } = health;
    const call: Call = { startedAt: performance.now(), hasFallback };
    const prefill = prompt && (state.cache ??= new ServerCache()).begin(prompt, call.startedAt);
    let wasHeard = false;
    this.leases++;
    activity.begin(call);
    this.queue.count(caller.id, 1);
    return {
      endpoint,
      heard: () => {
        const now = performance.now();
        if (!wasHeard) this.usualWaitMs += (now - call.startedAt - this.usualWaitMs) / 4;
        if (!wasHeard && prefill && request.isStream) state.cache?.firstToken(prefill, now);
        activity.heard(now, !wasHeard);
        wasHeard = true;
      },
      onHung: (listener) => void (call.abandon = listener),
      release: (given, callerId, { cachedShare, sample } = {}) => {
        if (!activity.calls.has(call)) return;
        const now = performance.now();
        const result = given === 'left' && activity.recordGiveUp(call, now, this.usualWaitMs) ? 'suspect' : given;
        activity.end(call, now);
        this.queue.count(caller.id, -1);
        if (prefill) state.cache?.end(prefill, cachedShare);
        // Many clients send the same first turn, so only later turns are known to be of one conversation.
        if (sample && this.compares)
          this.compare(host, { ...sample, conversation: prompt?.isFirstTurn === false ? prompt.opening : undefined });
        // A call that began before the circuit last changed says nothing about the endpoint now.
        if (result !== 'left' && result !== 'neutral' && health.circuit === circuit) {
          if (result === 'ok') health.recordSuccess(callerId);
          else health.recordFailure(result, callerId, this.model.health);
          if (!this.closed) this.monitor.ejectFailing();
        }
        this.queue.advance();
      },
    };
  }

  private updateHosts(): void {
    const endpoints = this.members.flatMap((member) => {
      const { url, discover } = member.settings;
      const discovery = discover && this.discoveries.get(url);
      const origins = discovery?.origins ?? [new URL(url).origin];
      return origins.map((origin) => ({ member, origin }));
    });
    this.hosts.update(endpoints);
    if (!this.compares) for (const { state } of this.hosts.all) state.quality.degradedBy = undefined;
    if (!this.closed) this.hosts.forgetRemoved();
    this.queue.advance();
  }

  private refusal(status: number, code: string, problem: string): GatewayError {
    return tryAgainShortly(status, code, `The model '${this.model.name}' ${problem}.`);
  }
}
