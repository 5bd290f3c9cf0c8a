import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { API_NAMES, FINDING_KINDS, type FindingAction, type FindingKind } from '#core';
import {
  ATTEMPT_REASONS,
  ATTEMPT_RESULTS,
  type AttemptRecord,
  EMPTY_OUTCOMES,
  OUTCOMES,
  type RequestRecord,
} from './record.js';

/** Reasoning models take minutes, so these go further than the usual buckets. */
const SECONDS = [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640];
/** Function names come from clients. Past this many for one model, the label is `other`. */
const MAX_FUNCTION_LABELS = 50;

const EMPTY_CAUSES: readonly FindingKind[] = [
  'empty_reply',
  'empty_prompt',
  'reasoning_exhausted',
  'reasoning_only',
  'reasoning_unclosed',
  'answer_in_reasoning',
  'tool_call_dropped',
  'tool_call_truncated',
  'stream_broken',
];

export type { Counter };

type Sample<Label extends string> = [labels: Record<Label, string>, value: number];

/** The Prometheus metrics of one gateway. Their names and labels are public. */
export class Metrics {
  private readonly registry = new Registry();
  private readonly functionLabels = new Map<string, Set<string>>();

  private readonly requests = this.counter('requests_total', 'Requests, by how they ended.', [
    'model',
    'api',
    'outcome',
  ]);
  private readonly findings = this.counter('findings_total', 'What was wrong with replies, and what was done.', [
    'model',
    'deployment',
    'adapter',
    'kind',
    'action',
  ]);
  private readonly emptyReplies = this.counter(
    'empty_replies_total',
    'Backend replies with status 200 and neither an answer nor a call.',
    ['model', 'deployment', 'cause', 'outcome'],
  );
  private readonly droppedCalls = this.counter('dropped_tool_calls_total', 'Tool calls that could not be delivered.', [
    'model',
    'deployment',
    'function',
  ]);
  private readonly fixes = this.counter(
    'request_fixes_total',
    'Requests that were rephrased for their server or template.',
    ['model', 'rule'],
  );
  private readonly attempts = this.counter(
    'attempts_total',
    'Backend calls, by why they were made and how they ended.',
    ['model', 'deployment', 'reason', 'result'],
  );
  private readonly attemptSeconds = this.counter(
    'attempt_seconds_total',
    'Time in backend calls, by whether their reply was delivered.',
    ['model', 'deployment', 'use'],
  );
  private readonly tokens = this.counter('tokens_total', 'Tokens, by whether their reply was delivered.', [
    'model',
    'deployment',
    'type',
    'use',
  ]);
  private readonly duration = this.histogram('request_duration_seconds', 'From a request to the end of its reply.', [
    'model',
  ]);
  private readonly firstToken = this.histogram(
    'time_to_first_token_seconds',
    'From a streamed backend call to its first token.',
    ['model', 'deployment'],
  );

  get contentType(): string {
    return this.registry.contentType;
  }

  text(): Promise<string> {
    return this.registry.metrics();
  }

  /** Adds Node's own metrics. They cannot be stopped, so only a process that is one gateway asks for them. */
  includeProcess(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 50 });
  }

  counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name: `telltale_${name}`, help, labelNames, registers: [this.registry] });
  }

  /** A gauge that is read at each scrape, so that it costs requests nothing and keeps no stale series. */
  gauge<Label extends string>(name: string, help: string, labelNames: Label[], read: () => Sample<Label>[]): void {
    const gauge: Gauge<Label> = new Gauge({
      name: `telltale_${name}`,
      help,
      labelNames,
      registers: [],
      collect: () => {
        gauge.reset();
        // Resetting leaves a zero in a gauge that has no labels.
        gauge.remove({});
        for (const [labels, value] of read()) gauge.set(labels, value);
      },
    });
    this.registry.registerMetric(gauge);
  }

  /** Starts a model's series at zero: `rate()` misses the first step of a counter that is born at one. */
  announce(model: string, deployments: readonly { deployment: string; adapter: string }[]): void {
    for (const api of API_NAMES) for (const outcome of OUTCOMES) this.requests.inc({ model, api, outcome }, 0);
    for (const { deployment, adapter } of deployments) {
      for (const kind of FINDING_KINDS) {
        for (const action of actionsOf(kind)) this.findings.inc({ model, deployment, adapter, kind, action }, 0);
      }
      for (const cause of EMPTY_CAUSES) {
        for (const outcome of EMPTY_OUTCOMES) this.emptyReplies.inc({ model, deployment, cause, outcome }, 0);
      }
      for (const reason of ATTEMPT_REASONS) {
        for (const result of ATTEMPT_RESULTS) this.attempts.inc({ model, deployment, reason, result }, 0);
      }
      this.droppedCalls.inc({ model, deployment, function: 'unknown' }, 0);
    }
  }

  count({ model, api, outcome, seconds, fixes, attempts }: RequestRecord): void {
    this.requests.inc({ model, api, outcome });
    if (outcome !== 'rejected') this.duration.observe({ model }, seconds);
    for (const rule of fixes) this.fixes.inc({ model, rule });
    for (const attempt of attempts) this.countAttempt(attempt);
  }

  private countAttempt(attempt: AttemptRecord): void {
    const { model, deployment, adapter, reason, result, firstTokenSeconds, empty } = attempt;
    // A reply that the client left was not thrown away by us.
    const use = attempt.delivered || result === 'cancelled' ? 'delivered' : 'discarded';
    this.attempts.inc({ model, deployment, reason, result });
    this.attemptSeconds.inc({ model, deployment, use }, attempt.seconds);
    this.tokens.inc({ model, deployment, type: 'prompt', use }, attempt.promptTokens);
    this.tokens.inc({ model, deployment, type: 'completion', use }, attempt.completionTokens);
    if (firstTokenSeconds !== undefined) this.firstToken.observe({ model, deployment }, firstTokenSeconds);
    if (empty) this.emptyReplies.inc({ model, deployment, ...empty });
    for (const { kind, action, function: name = 'unknown' } of attempt.findings) {
      this.findings.inc({ model, deployment, adapter, kind, action });
      if (kind === 'tool_call_dropped') {
        this.droppedCalls.inc({ model, deployment, function: this.capped(model, name) });
      }
    }
  }

  private capped(model: string, name: string): string {
    if (name === 'unknown' || name === 'undeclared') return name;
    const names = this.functionLabels.get(model) ?? new Set();
    this.functionLabels.set(model, names);
    if (names.size < MAX_FUNCTION_LABELS) names.add(name);
    return names.has(name) ? name : 'other';
  }

  private histogram<Label extends string>(name: string, help: string, labelNames: Label[]): Histogram<Label> {
    return new Histogram({ name: `telltale_${name}`, help, labelNames, buckets: SECONDS, registers: [this.registry] });
  }
}

function actionsOf(kind: FindingKind): FindingAction[] {
  const canFail = EMPTY_CAUSES.includes(kind) && kind !== 'answer_in_reasoning';
  return canFail ? ['retried', 'flagged', 'failed'] : ['repaired', 'flagged'];
}
