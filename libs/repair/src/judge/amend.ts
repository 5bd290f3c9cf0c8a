import { newCallId } from '#core';
import { type CheckedCall, identityOf, isReadable } from '../calls/check-call.js';
import type { Defect } from './defects.js';
import type { Verdict } from './judge.js';

/** A verdict with the calls that it lacked taken from a second try's. The same verdict if that has none to give. */
export function amended(first: Verdict, second: Verdict): Verdict {
  const kept = new Set(first.calls.filter(({ problem }) => !problem).map((one) => identityOf(one)));
  // A model that is asked for one call often repeats the others.
  let offered = second.calls.filter((one) => isReadable(one) && !kept.has(identityOf(one)));
  let { calls, defects } = first;

  for (const defect of first.defects) {
    const taken = answersTo(defect, offered, !calls.some(isReadable));
    if (taken.length === 0) continue;
    offered = offered.filter((one) => !taken.includes(one));
    const added = taken.map((one) => withOwnId(one, calls));
    const theirDefects = taken.flatMap((one, at) =>
      second.defects.filter(({ call }) => call === one).map((its) => ({ ...its, call: added[at] })),
    );
    // Calls of other functions than the one that was demanded give way to it.
    calls = defect.call
      ? calls.flatMap((one) => (one === defect.call ? added : one))
      : [...calls.filter(({ isSent }) => isSent), ...added];
    defects = [...defects.filter((one) => one !== defect), ...theirDefects];
  }
  if (calls === first.calls) return first;
  return { ...first, calls, defects, fault: undefined, ending: { ...first.ending, reason: 'tool_calls' } };
}

/** A good call of the function that is wanted. Where the client would get nothing, any call is better. */
function answersTo(
  { function: name, call: bad, kind }: Defect,
  offered: CheckedCall[],
  hasNone: boolean,
): CheckedCall[] {
  const named = offered.filter(({ call }) => call.name === (name ?? call.name));
  const good = named.filter(({ problem }) => !problem);
  const lesser = bad && isReadable(bad) ? [] : [named, hasNone && kind === 'tool_call_dropped' ? offered : []];
  const best = [good, ...lesser].find((some) => some.length > 0) ?? [];
  return bad ? best.slice(0, 1) : best;
}

function withOwnId(one: CheckedCall, others: readonly CheckedCall[]): CheckedCall {
  return others.some(({ call }) => call.id === one.call.id) ? { ...one, call: { ...one.call, id: newCallId() } } : one;
}
