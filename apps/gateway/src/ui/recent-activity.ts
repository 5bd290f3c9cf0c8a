import { Injectable } from '@nestjs/common';
import { cureFor, type FindingKind } from '#core';
import { Pipeline } from '#pipeline';
import type { RequestRecord } from '#telemetry';
import type { Bucket, FindingRow } from './page/snapshot.js';

export const BUCKET_SECONDS = 10;
const BUCKETS = 90;
/** Kept for each kind, so that a routine mend cannot push a rare fault off the page. */
const FINDINGS_PER_KIND = 5;

/** The last quarter of an hour in counts, and the latest findings, in a fixed amount of memory. */
@Injectable()
export class RecentActivity {
  private readonly ring: Bucket[] = [];
  private readonly latest = new Map<FindingKind, FindingRow[]>();

  constructor(private readonly pipeline: Pipeline) {
    pipeline.watch((record) => this.add(record));
  }

  buckets(): Bucket[] {
    const now = Date.now();
    return Array.from({ length: BUCKETS }, (_, at) => this.bucketAt(now - (BUCKETS - 1 - at) * BUCKET_SECONDS * 1000));
  }

  findings(): FindingRow[] {
    return [...this.latest.values()].flat().sort((a, b) => b.time - a.time);
  }

  private add({ id: requestId, attempts }: RequestRecord): void {
    const time = Date.now();
    const bucket = this.bucketAt(time);
    bucket.requests++;
    for (const { model, deployment, adapter, findings, empty } of attempts) {
      if (empty) bucket.emptyReplies[empty.outcome]++;
      for (const finding of findings) {
        bucket.findings[finding.action]++;
        const cure = cureFor(finding.kind, this.pipeline.catalog.config.adapters.get(adapter));
        const older = this.latest.get(finding.kind)?.slice(0, FINDINGS_PER_KIND - 1) ?? [];
        this.latest.set(finding.kind, [{ time, requestId, model, deployment, ...finding, cure }, ...older]);
      }
    }
  }

  private bucketAt(time: number): Bucket {
    const number = Math.floor(time / (BUCKET_SECONDS * 1000));
    const start = number * BUCKET_SECONDS * 1000;
    const known = this.ring[number % BUCKETS];
    if (known?.start === start) return known;
    return (this.ring[number % BUCKETS] = {
      start,
      requests: 0,
      findings: { repaired: 0, retried: 0, flagged: 0, failed: 0 },
      emptyReplies: { recovered: 0, delivered: 0, failed: 0 },
    });
  }
}
