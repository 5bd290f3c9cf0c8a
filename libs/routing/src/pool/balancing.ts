import { sumOf } from '#engine/protocol';
import type { Host } from './hosts.js';
import type { Endpoint, LeaseRequest, Member } from './types.js';

/** An ejected endpoint may have recovered, so it ranks before one that is known to be down. */
const RANK = { good: 0, suspect: 1, ejected: 2, down: 3 };

/** The endpoints that may serve a request now, and are equally suited to. There are none when all of them are full. */
export function candidatesFor<M extends Member>(
  hosts: readonly Host<M>[],
  request: LeaseRequest<M>,
  isTrickle: boolean,
): readonly Host<M>[] {
  const able = hosts.filter(({ endpoint }) => request.accepts?.(endpoint.member) ?? true);
  const free = healthiest(able, request.avoid).filter(hasCapacity);
  const untried = preferring(free, ({ endpoint }) => !request.avoid.includes(endpoint));
  const suited = preferring(untried, ({ state }) => (state.quality.degradedBy !== undefined) === isTrickle);
  return least(suited, ({ endpoint }) => endpoint.member.settings.priority);
}

/**
 * The endpoints that are most likely to work for a request that has tried some already. The request waits for one of
 * these, even if a worse one is free. When all are ejected they are all tried, because refusing would help nobody.
 */
export function healthiest<M extends Member>(hosts: readonly Host<M>[], tried: readonly Endpoint<M>[]): Host<M>[] {
  return least(hosts, ({ endpoint, state: { health } }) => {
    if (!tried.includes(endpoint)) return health.isEjected ? RANK.ejected : RANK.good;
    return health.isEjected ? RANK.down : RANK[health.lastFailure ?? 'good'];
  });
}

/**
 * Chooses the least busy endpoint for its weight. Equally busy ones take turns, by smooth weighted round robin. An endpoint
 * that was `given` is chosen in any case, and loses its next turn.
 */
export function byLoad<S extends Host>(hosts: readonly S[], given?: S): S | undefined {
  const lightest = Math.min(...hosts.map(weightOf));
  // The load is rounded down. Otherwise a heavy endpoint with one request would always lose to a light one with none.
  const idlest = least(hosts, (host) => Math.floor(host.state.inFlight / (weightOf(host) / lightest)));
  if (given && !idlest.includes(given)) return given;
  const total = sumOf(idlest, weightOf);
  for (const host of idlest) host.state.currentWeight += weightOf(host);
  const chosen = given ?? least(idlest, ({ state }) => -state.currentWeight)[0];
  if (chosen) chosen.state.currentWeight -= total;
  // Many turns that were given out of order must not be made up for later.
  for (const { state } of idlest) state.currentWeight = Math.max(-total, Math.min(total, state.currentWeight));
  return chosen;
}

function hasCapacity({ state, endpoint }: Host): boolean {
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
