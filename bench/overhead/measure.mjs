import { load, percentile } from './load.mjs';
import { WORK } from './work.mjs';

const ROUNDS = 9;
/** A heap that sat idle has shrunk, so each round has a run-up. */
const SECONDS = { warmUp: 15, runUp: 0.5, round: 2, latency: 4 };

/**
 * Runs each trial, a `subject` with its `work`, in turns, so that a slow minute on the machine falls on them all.
 * Returns the trials with their figures. `direct` is the trial without a gateway.
 */
export async function measure(trials, direct) {
  const rounds = new Map(trials.map((trial) => [trial, []]));
  for (const trial of trials) await warmUp(trial);
  for (let round = 0; round < ROUNDS; round++) {
    for (const trial of trials) rounds.get(trial).push(await underLoad(trial));
  }

  const least = await latencyOf(direct);
  const measured = [];
  for (const trial of trials) {
    const { p50, p99 } = await latencyOf(trial);
    measured.push({ ...trial, ...medians(rounds.get(trial)), p50: p50 - least.p50, p99: p99 - least.p99 });
  }
  return measured;
}

/** Code is compiled once it has run thousands of times, which for slow work would take minutes: quick work goes first. */
async function warmUp({ subject, work }) {
  await load(subject, WORK.small, SECONDS.warmUp);
  await load(subject, work, SECONDS.warmUp, work.connections * 3);
}

async function underLoad({ subject, work }) {
  await load(subject, work, SECONDS.runUp);
  const before = subject.cpuMs;
  const { latencies, seconds } = await load(subject, work, SECONDS.round);
  return {
    cpuMs: (subject.cpuMs - before) / latencies.length,
    perSecond: latencies.length / seconds,
    mebibytes: subject.mebibytes('VmRSS'),
  };
}

/** With no queue: one request at a time, or so few streams that they leave the CPU idle. */
async function latencyOf({ subject, work }) {
  const { latencies } = await load(subject, work, SECONDS.latency, work.isStream ? 8 : 1);
  return { p50: percentile(latencies, 0.5), p99: percentile(latencies, 0.99) };
}

function medians(rounds) {
  const all = (figure) => rounds.map((round) => round[figure]);
  return Object.fromEntries(Object.keys(rounds[0]).map((figure) => [figure, percentile(all(figure), 0.5)]));
}
