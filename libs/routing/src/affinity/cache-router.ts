import { sumOf } from '#engine/protocol';
import { BlockIndex, type PromptBlocks } from './prompt-blocks.js';
import type { ServerCache } from './server-cache.js';

// No constant here is a speed or a cache size. Those are measured, in `ServerCache`.

/** A smaller prompt is read in no time, so it is placed only to keep its conversation on one server. */
const SMALL_PROMPT_CHARS = 1024;
/** Text that is read again also delays later requests and pushes other text out, so it counts for more than a wait. */
const COST_OF_READING = 2;
/** The share of a prompt's own text for which it waits to stay at home, where other gateways send its conversation too. */
const VALUE_OF_HOME = 0.15;
/** A replica gets no new conversation by its hash while it has this multiple of its share of the recent work. */
const MAX_DEMAND = 1.6;
/** The work of about this many requests for each replica counts as recent. */
const DEMAND_WINDOW = 16;
/** A prefix is judged by its share of about this many of the latest conversations. */
const POPULARITY_WINDOW = 512;
const MAX_BLOCKS = 16_384;

/** An endpoint as the router sees it. */
export interface Replica {
  /** It is the same in every gateway. */
  readonly seed: number;
  readonly weight: number;
  readonly inFlight: number;
  readonly cache: ServerCache;
}

/**
 * Chooses the replica that gives the earliest first token. A prompt's home is the replica that has seen most of it. If no
 * replica has more than a prefix that everyone shares, its home comes from a hash, on which separate gateways agree.
 */
export class CacheRouter {
  /** For each block, the logarithm of a count of the conversations that began with it. Later ones count for more. */
  private readonly popularity = new BlockIndex(MAX_BLOCKS);
  /** The last block of each prompt. A prompt that contains one is a later turn of that conversation, or a repeat. */
  private readonly promptEnds = new BlockIndex(MAX_BLOCKS);
  private conversations = 0;

  /** Returns `undefined` if there is no reason to prefer any of the replicas. */
  choose<R extends Replica>(replicas: readonly R[], prompt: PromptBlocks, now: number): R | undefined {
    const { hashes, key } = prompt;
    const earlierTurn = hashes.findLastIndex((hash) => this.promptEnds.get(hash) !== undefined);
    const sharedBlocks = this.sharedBlocks(prompt, replicas);
    this.count(prompt, earlierTurn < 0);
    if (prompt.length < SMALL_PROMPT_CHARS) {
      const isRepeat = key === undefined && prompt.isFirstTurn && earlierTurn === hashes.length - 1;
      return isRepeat ? undefined : byHash(notOverloaded(replicas, 1.25, 0), key ?? prompt.opening);
    }

    const able = notOverloaded(replicas, 2, 4);
    const shared = prompt.charsIn(sharedBlocks);
    const own = prompt.length - shared;
    const homes = key === undefined ? homesOf(able, prompt, sharedBlocks) : [byHash(able, key)];
    // A canary is often idle, and must not get more than its share for that.
    const homeWeight = Math.min(...homes.map((home) => home?.weight ?? 0));
    const underused = belowShare(able, 1);
    const candidates = able.filter((one) => one.weight >= homeWeight || underused.includes(one));

    const meanWeight = sumOf(replicas, ({ weight }) => weight) / replicas.length;
    const chosen = lowest(candidates, (replica) => {
      const wait = (replica.cache.backlog(now) * meanWeight) / replica.weight;
      // A shared prefix is worth reading once on every replica, so it counts as cached everywhere.
      const unread = prompt.length - Math.max(replica.cache.cached(prompt), shared);
      return wait + COST_OF_READING * unread - (homes.includes(replica) ? VALUE_OF_HOME * own + 1 : 0);
    });
    for (const { cache } of replicas) cache.demand *= 1 - 1 / (DEMAND_WINDOW * replicas.length);
    if (chosen) chosen.cache.demand += own;
    return chosen;
  }

  /** The first blocks, which so many conversations begin with that no one replica should serve them all. */
  private sharedBlocks(prompt: PromptBlocks, replicas: readonly Replica[]): number {
    const smallestShare = Math.min(...replicas.map(({ weight }) => weight)) / sumOf(replicas, ({ weight }) => weight);
    const recent = POPULARITY_WINDOW * -Math.expm1(-this.age);
    const least = Math.log(2.5 + (recent * smallestShare) / 2) + this.age;
    return this.popularity.matched(prompt, (count) => count >= least);
  }

  private count({ hashes }: PromptBlocks, isNewConversation: boolean): void {
    const last = hashes.at(-1);
    if (last !== undefined) this.promptEnds.set(last, 0);
    if (!isNewConversation) return;
    this.conversations++;
    const { age, popularity } = this;
    for (const hash of hashes)
      popularity.set(hash, age + Math.log1p(Math.exp((popularity.get(hash) ?? -Infinity) - age)));
  }

  private get age(): number {
    return this.conversations / POPULARITY_WINDOW;
  }
}

function homesOf<R extends Replica>(
  replicas: readonly R[],
  prompt: PromptBlocks,
  sharedBlocks: number,
): (R | undefined)[] {
  const seen = replicas.map(({ cache }) => cache.seen(prompt));
  const most = Math.max(...seen);
  if (most > prompt.charsIn(sharedBlocks)) return replicas.filter((_, at) => seen[at] === most);
  return [byHash(belowShare(replicas, MAX_DEMAND), prompt.hashes[sharedBlocks] ?? prompt.opening)];
}

/** The replicas that have less than this multiple of their share of the requests in flight, plus so many requests. */
function notOverloaded<R extends Replica>(replicas: readonly R[], multiple: number, slack: number): R[] {
  const perWeight = (sumOf(replicas, ({ inFlight }) => inFlight) + 1) / sumOf(replicas, ({ weight }) => weight);
  // A model server handles four requests at once with ease.
  return replicas.filter(({ inFlight, weight }) => inFlight < Math.max(4, multiple * perWeight * weight + slack));
}

function belowShare<R extends Replica>(replicas: readonly R[], multiple: number): R[] {
  const perWeight = sumOf(replicas, ({ cache }) => cache.demand) / sumOf(replicas, ({ weight }) => weight);
  return replicas.filter(({ cache, weight }) => cache.demand <= multiple * perWeight * weight);
}

/** Weighted rendezvous hashing. */
function byHash<R extends Replica>(replicas: readonly R[], key: number): R | undefined {
  return lowest(replicas, ({ seed, weight }) => -Math.log(scatter(key ^ seed)) / weight);
}

/** Spreads 32 bits evenly between 0 and 1. */
function scatter(bits: number): number {
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
}

function lowest<Item>(items: readonly Item[], measure: (item: Item) => number): Item | undefined {
  const measures = items.map(measure);
  return items[measures.indexOf(Math.min(...measures))];
}
