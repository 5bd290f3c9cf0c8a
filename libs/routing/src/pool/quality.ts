import { LRUCache } from 'lru-cache';
import { type FindingKind, sumOf } from '#engine/protocol';

/** The test looks for a fault that spoils this share of the replies that would have been good. */
const SPOILED = 0.05;
/** A lower rate is taken to be this, so that a few bad replies beside perfect peers degrade nothing. */
const MIN_RATE = 0.01;
/** The evidence, as a log-likelihood ratio, at which a replica is degraded. It returns when the evidence is back at 0. */
const THRESHOLD = 8;
/** The evidence needed that its peers did not get worse at the same time. */
const CONTRAST_THRESHOLD = 2;
const MIN_PEER_REPLIES = 20;
/** Rates are those of about this many of the latest replies to one kind of request. */
const WINDOW = 4000;
/** One conversation stays on one replica, so it may count against that replica only this often. */
const MAX_BAD_PER_CONVERSATION = 3;
/** A reply to another task counts this much towards a degraded replica's return, in case its bad task is no longer asked for. */
const OTHER_TASK_WEIGHT = 1 / 20;
const MAX_REMEMBERED = 1024;

/** What one first attempt showed about its replica. */
export interface Sample {
  /** Replies are compared only within a group: one caller's requests of one kind. */
  group: string;
  /** Whether the request had tools or asked for JSON. Each task is tested apart, so that good chat cannot hide bad calls. */
  task?: string;
  conversation?: number;
  /** What was wrong with the reply, if anything was. */
  finding?: FindingKind;
}

/** Whether one replica answers worse than its peers. */
export class Quality {
  /** The replica is degraded while this is set. It is the finding that the replica has most often. */
  degradedBy: FindingKind | undefined;
  /** The test that last degraded it. */
  failed: SequentialTest | undefined;
  private readonly tests = new Map<string, SequentialTest>();

  testFor(task: string): SequentialTest {
    const test = this.tests.get(task) ?? new SequentialTest();
    this.tests.set(task, test);
    return test;
  }
}

/** The evidence that a replica is worse at one task. */
class SequentialTest {
  /** A CUSUM of its replies, against its peers' usual rate. */
  evidence = 0;
  /** A log-likelihood ratio of where the bad replies fell since that evidence began. */
  contrast = 0;
  readonly findings = new Map<FindingKind, number>();
}

interface Counts {
  replies: number;
  bad: number;
}

/** Compares each of a model's replicas with its peers, by a sequential test. */
export class QualityComparison {
  private readonly groups = new LRUCache<string, Map<Quality, Counts>>({ max: MAX_REMEMBERED });
  private readonly badByConversation = new LRUCache<number, number>({ max: MAX_REMEMBERED });

  /** `peers` are the other replicas that could take its traffic. */
  record(replica: Quality, peers: readonly Quality[], { group, task = '', conversation, finding }: Sample): void {
    if (conversation !== undefined) {
      const bad = this.badByConversation.get(conversation) ?? 0;
      if (bad >= MAX_BAD_PER_CONVERSATION) return;
      if (finding) this.badByConversation.set(conversation, bad + 1);
    }
    const counts = this.count(group, replica, peers, finding !== undefined);
    const healthy = peers.filter(({ degradedBy }) => !degradedBy);
    // The last replica is never taken out.
    if (healthy.length === 0) replica.degradedBy = undefined;
    if (finding) for (const one of [replica, ...peers]) contrast(one, task, one === replica, counts);

    const ofPeers = total(healthy, counts);
    const test = replica.testFor(task);
    if (ofPeers.replies >= MIN_PEER_REPLIES) {
      const evidence = addEvidence(test, Math.log(finding ? rise(usualRate(ofPeers)) : 1 - SPOILED));
      if (finding) test.findings.set(finding, (test.findings.get(finding) ?? 0) + 1);
      if (evidence >= THRESHOLD && test.contrast >= CONTRAST_THRESHOLD) {
        replica.failed = test;
        replica.degradedBy = [...test.findings].sort(([, a], [, b]) => b - a)[0]?.[0];
      }
    }
    const { degradedBy, failed } = replica;
    if (!degradedBy || !failed) return;
    if (failed !== test && !finding) addEvidence(failed, OTHER_TASK_WEIGHT * Math.log(1 - SPOILED));
    if (failed.evidence === 0) replica.degradedBy = undefined;
  }

  private count(group: string, replica: Quality, peers: readonly Quality[], isBad: boolean): Map<Quality, Counts> {
    const counts = this.groups.get(group) ?? new Map<Quality, Counts>();
    this.groups.set(group, counts);
    for (const [one, faded] of counts) {
      faded.replies *= 1 - 1 / WINDOW;
      faded.bad *= 1 - 1 / WINDOW;
      if (faded.replies < 0.5 && one !== replica && !peers.includes(one)) counts.delete(one);
    }
    const { replies = 0, bad = 0 } = counts.get(replica) ?? {};
    return counts.set(replica, { replies: replies + 1, bad: bad + Number(isBad) });
  }
}

function total(replicas: readonly Quality[], counts: ReadonlyMap<Quality, Counts>): Counts {
  const sum = (field: keyof Counts): number => sumOf(replicas, (one) => counts.get(one)?.[field] ?? 0);
  return { replies: sum('replies'), bad: sum('bad') };
}

/** A high estimate, so that peers who were only lucky do not make a replica look bad. */
function usualRate({ replies, bad }: Counts): number {
  const rate = (bad + 1) / (replies + 2);
  return Math.min(0.99, Math.max(MIN_RATE, rate + Math.sqrt((rate * (1 - rate)) / replies)));
}

/** How many times more likely a bad reply is with the fault. It is near 1 for requests that often fail anyway. */
function rise(usual: number): number {
  return 1 + (SPOILED * (1 - usual)) / usual;
}

/** Returns the evidence after this step. */
function addEvidence(test: SequentialTest, step: number): number {
  // The cap lets a replica that has been fixed return in a bounded time.
  test.evidence = Math.min(THRESHOLD, Math.max(0, test.evidence + step));
  if (test.evidence === 0) {
    test.contrast = 0;
    test.findings.clear();
  }
  return test.evidence;
}

/** If all replicas are equal, a bad reply falls on each in proportion to its share of the replies. */
function contrast(replica: Quality, task: string, isOwn: boolean, counts: ReadonlyMap<Quality, Counts>): void {
  const test = replica.testFor(task);
  if (test.evidence === 0 && !isOwn) return;
  const all = total([...counts.keys()], counts);
  const share = (counts.get(replica)?.replies ?? 0) / all.replies;
  const factor = rise(Math.max(MIN_RATE, all.bad / all.replies));
  test.contrast += Math.log((isOwn ? factor : 1) / (1 + (factor - 1) * share));
}
