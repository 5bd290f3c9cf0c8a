/** What the page shows of one replica. The gateway writes it and the browser reads it, so this file imports nothing. */
export interface Snapshot {
  replica: string;
  version: string;
  bucketSeconds: number;
  /** Oldest first, with no gaps. */
  buckets: Bucket[];
  deployments: DeploymentRow[];
  /** Newest first. */
  findings: FindingRow[];
}

export type Action = 'repaired' | 'retried' | 'flagged' | 'failed';

export interface Bucket {
  /** In milliseconds since 1970, as every time here is. */
  start: number;
  requests: number;
  findings: Record<Action, number>;
  emptyReplies: Record<'recovered' | 'delivered' | 'failed', number>;
}

export interface DeploymentRow {
  model: string;
  name: string;
  adapter: string;
  endpoints: number;
  resting: number;
  inFlight: number;
}

export interface FindingRow {
  time: number;
  requestId: string;
  model: string;
  deployment: string;
  kind: string;
  action: Action;
  function?: string;
  cure: string;
}
