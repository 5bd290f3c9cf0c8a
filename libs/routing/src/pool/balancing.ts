import type { ModelSettings } from '#config';
import { hash32, type Host } from './hosts.js';
import type { Member, LeaseRequest } from './types.js';

/** How far above its share of the load an endpoint may go for the sake of a warm cache. */
const AFFINITY_OVERLOAD = 1.25;
/** A few requests at once are no load for a model server, and not worth a cold cache. */
const AFFINITY_FLOOR = 4;

/** `undefined` when every endpoint that may serve is full. */
export function choose<M extends Member>(
  hosts: readonly Host<M>[],
  routing: ModelSettings['routing'],
  request: LeaseRequest<M>,
): Host<M> | undefined {
  const able = hosts.filter(({ endpoint }) => request.accepts?.(endpoint.member) ?? true);
  // All of them rest only when a reload or DNS has taken away the last that did not.
  const free = preferring(able, ({ state }) => !state.health.resting).filter(hasRoom);
  const untried = preferring(free, ({ endpoint }) => !request.avoid.includes(endpoint));
  const candidates = least(untried, ({ endpoint }) => endpoint.member.settings.priority);
  if (candidates.length <= 1) return candidates[0];
  return routing === 'prefix_affinity' ? byAffinity(candidates, request.affinityKey()) : byLoad(candidates);
}

/** The least busy for its weight. Those that are equally busy take turns, by smooth weighted round robin. */
function byLoad<S extends Host>(hosts: readonly S[]): S | undefined {
  const lightest = Math.min(...hosts.map(weightOf));
  // Rounded down, or a heavy endpoint with one request would always lose to a light one with none.
  const idlest = least(hosts, (host) => Math.floor(host.state.inFlight / (weightOf(host) / lightest)));
  for (const host of idlest) host.state.credit += weightOf(host);
  const [chosen] = least(idlest, ({ state }) => -state.credit);
  if (chosen) chosen.state.credit -= sum(idlest, weightOf);
  return chosen;
}

/** Weighted rendezvous hashing, among the endpoints that are not far above their share. */
function byAffinity<S extends Host>(hosts: readonly S[], key: string): S | undefined {
  const loadPerWeight = (sum(hosts, ({ state }) => state.inFlight) + 1) / sum(hosts, weightOf);
  const calm = hosts.filter(
    (host) => host.state.inFlight < Math.max(AFFINITY_FLOOR, AFFINITY_OVERLOAD * loadPerWeight * weightOf(host)),
  );
  const keyHash = hash32(key);
  return least(calm, (host) => -Math.log(scatter(keyHash ^ host.seed)) / weightOf(host))[0];
}

/** Spreads 32 bits evenly between 0 and 1. */
function scatter(bits: number): number {
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
}

function hasRoom({ state, endpoint }: Host): boolean {
  return state.inFlight < (endpoint.member.settings.max_in_flight ?? Infinity);
}

function weightOf({ endpoint }: Host): number {
  return endpoint.member.settings.weight;
}

function preferring<Item>(items: readonly Item[], test: (item: Item) => boolean): readonly Item[] {
  const preferred = items.filter(test);
  return preferred.length > 0 ? preferred : items;
}

function least<Item>(items: readonly Item[], measure: (item: Item) => number): Item[] {
  const measures = items.map(measure);
  const lowest = Math.min(...measures);
  return items.filter((_, at) => measures[at] === lowest);
}

export function sum<Item>(items: readonly Item[], measure: (item: Item) => number): number {
  return items.reduce((total, item) => total + measure(item), 0);
}
