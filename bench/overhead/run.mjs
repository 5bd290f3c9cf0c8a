// What Telltale costs beside a bare pipe and its peers: `npm run bench [-- --only small,stream --chart FILE]`.
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { chart } from './chart.mjs';
import { measure } from './measure.mjs';
import { PEERS, startBackend, startPipe, startTelltale, startTelltaleWithRedis } from './subjects.mjs';
import { FURTHER_WORK, WORK } from './work.mjs';

const { values: options } = parseArgs({
  options: { only: { type: 'string' }, chart: { type: 'string' }, 'no-peers': { type: 'boolean' } },
});
const chosen = (works) => Object.entries(works).filter(([name]) => options.only?.split(',').includes(name) ?? true);

const backend = await startBackend();
const subjects = { Pipe: await startPipe(backend), Telltale: await startTelltale(backend) };
for (const [name, start] of options['no-peers'] ? [] : Object.entries(PEERS)) subjects[name] = await start(backend);

const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
function report(title, name, { cpuMs, p50, p99, perSecond, mebibytes }, pipe) {
  const ratio = `${(cpuMs / pipe.cpuMs).toFixed(2)}×`;
  row(title, name, cpuMs.toFixed(2), ratio, p50.toFixed(1), p99.toFixed(1), perSecond.toFixed(0), mebibytes.toFixed(0));
}

row('Work', 'Through', 'CPU, ms', 'Of the pipe', 'Added p50, ms', 'Added p99, ms', 'Per second', 'MiB');
row('---', '---', ...Array(6).fill('--:'));
const panels = {};
const pipes = {};
for (const [key, work] of chosen(WORK)) {
  const withRedis = key === 'small' && { 'Telltale, keys in Redis': await startTelltaleWithRedis(backend) };
  const figures = await measure({ ...subjects, ...withRedis }, work, backend);
  const pipe = (pipes[key] = figures.Pipe);
  for (const [name, figure] of Object.entries(figures)) report(work.title, name, figure, pipe);
  panels[work.title] = Object.fromEntries(
    Object.keys(subjects).map((name) => [name, figures[name].cpuMs / pipe.cpuMs]),
  );
  if (panels[work.title].Telltale > work.must) {
    console.error(`Telltale must stay within ${work.must}× of the pipe on: ${work.title}`);
    process.exitCode = 1;
  }
}
for (const [, work] of chosen(FURTHER_WORK)) {
  pipes[work.like] ??= (await measure({ Pipe: subjects.Pipe }, WORK[work.like], backend)).Pipe;
  const { Telltale } = await measure({ Telltale: subjects.Telltale }, work, backend);
  report(work.title, 'Telltale', Telltale, pipes[work.like]);
}
if (options.chart) writeFileSync(options.chart, chart(panels));
