import { Inject, Injectable } from '@nestjs/common';
import { FINDING_KINDS, type FindingKind, fixFor, type RequestSummary, sumOf } from '#engine/protocol';
import { addedKinds } from '#plugins';
import { type Deployment } from '#routing';
import { Pipeline } from '../inference/pipeline.js';
import type { Store } from '#storage';
import { RequestHistory } from '../requests/request-history.js';
import { LiveConfig } from '../runtime/live-config.js';
import { STORE } from '../runtime/runtime.module.js';
import { checkOf, healthOf, latestCall } from './health.js';
import {
  type DeploymentRow,
  type FindingRow,
  type RangeName,
  RANGES,
  type Snapshot,
} from '../../../ui/src/snapshot.js';
import { bucketOf, countedIn, emptyRepliesIn, type FixOf, rank } from './ranking.js';
import { RecentActivity } from './recent-activity.js';
import { Replicas, type Report, type DeploymentReport } from './replicas.js';

/** This many are kept of each kind on each model, so that a routine repair or a busy model cannot push a rare finding off the page. */
const FINDINGS_KEPT = 5;

/** Gathers what the page shows. */
@Injectable()
export class Overview {
  constructor(
    private readonly pipeline: Pipeline,
    private readonly config: LiveConfig,
    private readonly activity: RecentActivity,
    private readonly replicas: Replicas,
    private readonly history: RequestHistory,
    @Inject(STORE) private readonly store: Store,
  ) {}

  async snapshot(range: RangeName, model: string | undefined): Promise<Snapshot> {
    const { bucketSeconds, buckets: count } = RANGES[range];
    const { periods, sharedSince, isFull } = await this.activity.read(bucketSeconds, count);
    const reports = await this.replicas.reports();
    const [own] = reports;
    const shown = own.deployments.filter((one) => model === undefined || one.model === model);
    const counted = countedIn(periods);
    const ofShown = counted.flat().filter((one) => model === undefined || one.model === model);
    const whyOwn = isFull ? 'full' : this.store.shared ? 'cut_off' : 'alone';
    return {
      replica: own.name,
      version: own.version,
      now: Date.now(),
      scope: sharedSince === undefined ? whyOwn : 'all',
      countedSince: sharedSince ?? own.startedAt,
      replicas: reports.map(({ deployments: _deployments, ...replica }) => replica),
      bucketSeconds,
      buckets: periods.map(({ start }, at) => bucketOf(start, counted[at] ?? [], model)),
      modelNames: this.pipeline.catalog.models.map(({ settings }) => settings.name),
      findingKinds: [...FINDING_KINDS, ...addedKinds(this.config.current.adapters.values())],
      models: rank(shown, ofShown, this.fixOf),
      emptyReplies: emptyRepliesIn(ofShown, this.fixOf),
      deployments: await Promise.all(own.deployments.map((one) => this.deploymentRow(one, reports))),
      findings: this.latestFindings(await this.history.records.withFindings(periods[0]?.start ?? 0), model),
    };
  }

  private readonly fixOf: FixOf = (kind, model, name) =>
    fixFor(kind as FindingKind, this.deployment(model, name)?.adapter);

  private async deploymentRow(own: DeploymentReport, reports: readonly Report[]): Promise<DeploymentRow> {
    const seen = reports
      .filter(({ state }) => state === 'serving' || state === 'draining')
      .flatMap(({ deployments }) => deployments.filter(({ model, name }) => model === own.model && name === own.name));
    const deployment = this.deployment(own.model, own.name);
    const check = deployment && (await checkOf(deployment, latestCall(seen)));
    const inFlight = sumOf(seen, (one) => one.inFlight);
    const { model, name, adapter, endpoints, ejected } = own;
    return { model, name, adapter, endpoints, ejected, inFlight, health: healthOf(seen, check) };
  }

  private latestFindings(entries: readonly RequestSummary[], only: string | undefined): FindingRow[] {
    const rows: FindingRow[] = [];
    const counts = new Map<string, number>();
    for (const { id: requestId, time, attempts } of entries) {
      for (const { model, matched, deployment, findings } of attempts.toReversed()) {
        for (const finding of only === undefined || model === only ? findings : []) {
          const group = `${finding.kind} ${model}`;
          const count = counts.get(group) ?? 0;
          if (count === FINDINGS_KEPT) continue;
          counts.set(group, count + 1);
          const fix = this.fixOf(finding.kind, model, deployment);
          rows.push({ time: Date.parse(time), requestId, model, matched, deployment, ...finding, fix });
        }
      }
    }
    return rows;
  }

  private deployment(model: string, name: string): Deployment | undefined {
    const { deployments = [] } = this.pipeline.catalog.models.find(({ settings }) => settings.name === model) ?? {};
    return deployments.find((one) => one.name === name);
  }
}
