import { load, percentile } from './load.mjs';
import { WORK } from './work.mjs';

const ROUNDS = 5;
const SECONDS = { warmUp: 6, round: 3, latency: 4 };

/**
 * Gives every subject the same work, in turns, so that a slow minute on the machine falls on them all.
 * Returns each subject's figures, by its name.
 */
export async function measure(subjects, work, backend) {
  const rounds = new Map(Object.keys(subjects).map((name) => [name, []]));
  for (const subject of Object.values(subjects)) await load(subject, work, SECONDS.warmUp);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, subject] of Object.entries(subjects)) rounds.get(name).push(await underLoad(subject, work));
  }

  const direct = await latencyOf(backend, WORK[work.like] ?? work);
  const figures = {};
  for (const [name, subject] of Object.entries(subjects)) {
    const median = (figure) =>
      percentile(
        rounds.get(name).map((round) => round[figure]),
        0.5,
      );
    const { p50, p99 } = await latencyOf(subject, work);
    figures[name] = {
      cpuMs: median('cpuMs'),
      perSecond: median('perSecond'),
      p50: p50 - direct.p50,
      p99: p99 - direct.p99,
      mebibytes: subject.mebibytes('VmRSS'),
    };
  }
  return figures;
}

async function underLoad(subject, work) {
  const before = subject.cpuMs;
  const { latencies, seconds } = await load(subject, work, SECONDS.round);
  return { cpuMs: (subject.cpuMs - before) / latencies.length, perSecond: latencies.length / seconds };
}

/** With no queue: one request at a time, or so few streams that they leave the CPU idle. */
async function latencyOf(subject, work) {
  const { latencies } = await load(subject, work, SECONDS.latency, work.isStream ? 8 : 1);
  return { p50: percentile(latencies, 0.5), p99: percentile(latencies, 0.99) };
}
