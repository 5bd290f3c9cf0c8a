import { clock, element, fill } from './dom.js';
import type { Bucket, Snapshot } from './snapshot.js';

const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);

export function showTotals({ buckets }: Snapshot): void {
  const total = (read: (bucket: Bucket) => number): string => sum(buckets.map(read)).toLocaleString();
  const figures: Record<string, (bucket: Bucket) => number> = {
    requests: ({ requests }) => requests,
    empty: ({ emptyReplies }) => sum(Object.values(emptyReplies)),
    recovered: ({ emptyReplies }) => emptyReplies.recovered,
    failed: ({ emptyReplies }) => emptyReplies.failed,
    delivered: ({ emptyReplies }) => emptyReplies.delivered,
  };
  for (const [id, read] of Object.entries(figures)) fill(id, total(read));
}

/** A stacked bar for each bucket. */
export function showChart({ buckets, bucketSeconds }: Snapshot): void {
  const peak = Math.max(1, ...buckets.map(({ findings }) => sum(Object.values(findings))));
  fill('peak', `${peak} in ${bucketSeconds} s`);
  fill('since', clock(buckets[0]?.start ?? 0));
  fill('bars', ...buckets.map((bucket) => bar(bucket, peak)));
}

function bar({ start, requests, findings }: Bucket, peak: number): HTMLElement {
  const found = Object.entries(findings).filter(([, count]) => count > 0);
  const segments = found.map(([action, count]) => {
    const segment = element('div', action);
    segment.style.height = `${(100 * count) / peak}%`;
    return segment;
  });
  const counts = [`${requests} requests`, ...found.map(([action, count]) => `${count} ${action}`)];
  return Object.assign(element('div', 'bar', ...segments), { title: `${clock(start)}: ${counts.join(', ')}` });
}
