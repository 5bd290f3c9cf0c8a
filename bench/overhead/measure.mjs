import { load, percentile } from './load.mjs';
import { WORK } from './work.mjs';

/** One turn can be off by a tenth, so a figure that is held against a limit gets more of them. */
const ROUNDS = { judged: 21, other: 7 };
const SECONDS = { warmUp: 12, round: 2, latency: 3 };

/**
 * Measures each trial, a `subject` with its `work`, in turns with the pipe's, so that a slow moment on the machine falls
 * on both. One is finished before the next begins, since V8 discards the heap and code of a process that sits idle.
 * Returns the pipe's trial and the others, with their figures. `direct` is the trial without a gateway.
 */
export async function measure([pipe, ...trials], direct) {
  await warmUp(pipe);
  const least = await latencyOf(direct);
  const figuresOf = async (trial, rounds) => {
    const { p50, p99 } = await latencyOf(trial);
    return { ...trial, ...medians(rounds), p50: p50 - least.p50, p99: p99 - least.p99 };
  };

  const pipeRounds = [];
  const measured = [];
  for (const trial of trials) {
    await warmUp(trial);
    await underLoad(pipe);
    const rounds = [];
    while (rounds.length < (trial.isJudged ? ROUNDS.judged : ROUNDS.other)) {
      const round = await underLoad(trial);
      const yardstick = await underLoad(pipe);
      rounds.push({ ...round, ratio: round.cpuMs / yardstick.cpuMs });
      pipeRounds.push({ ...yardstick, ratio: 1 });
    }
    measured.push(await figuresOf(trial, rounds));
  }
  return [await figuresOf(pipe, pipeRounds), ...measured];
}

/** Code is compiled once it has run thousands of times, which for slow work would take minutes: quick work goes first. */
async function warmUp({ subject, work }) {
  await load(subject, WORK.small, SECONDS.warmUp);
  await load(subject, work, SECONDS.warmUp, work.connections * 2);
}

async function underLoad({ subject, work }) {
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
