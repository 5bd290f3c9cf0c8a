// What Telltale costs beside a bare pipe and its peers: `npm run bench [-- --only small,stream --chart FILE]`.
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { chart } from './chart.mjs';
import { measure } from './measure.mjs';
import { PEERS, startBackend, startPipe, startTelltale, startTelltaleWithRedis } from './subjects.mjs';
import { WORK } from './work.mjs';

const { values: options } = parseArgs({
  options: { only: { type: 'string' }, chart: { type: 'string' }, 'no-peers': { type: 'boolean' } },
});
const chosen = Object.entries(WORK).filter(([name]) => options.only?.split(',').includes(name) ?? true);

const backend = await startBackend();
const subjects = { Pipe: await startPipe(backend), Telltale: await startTelltale(backend) };
for (const [name, start] of options['no-peers'] ? [] : Object.entries(PEERS)) subjects[name] = await start(backend);

async function trialsOf(work) {
  const trials = Object.entries(subjects).map(([name, subject]) => ({
    name,
    subject,
    work,
    isJudged: name === 'Telltale',
  }));
  for (const variant of work.variants) {
    const subject = await (variant.needsRedis ? startTelltaleWithRedis : startTelltale)(backend, variant);
    trials.push({ name: `Telltale, ${variant.title}`, subject, work: variant });
  }
  return trials;
}

const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const panels = {};
for (const [, work] of chosen) {
  const measured = await measure(await trialsOf(work), { subject: backend, work });
  const ratios = Object.fromEntries(measured.map(({ name, ratio }) => [name, ratio]));

  row(work.title, 'CPU, ms', 'Of the pipe', 'Added p50, ms', 'Added p99, ms', 'Per second', 'MiB');
  row('---', ...Array(6).fill('--:'));
  for (const { name, cpuMs, p50, p99, perSecond, mebibytes } of measured) {
    const ratio = `${ratios[name].toFixed(2)}×`;
    row(name, cpuMs.toFixed(2), ratio, p50.toFixed(1), p99.toFixed(1), perSecond.toFixed(0), mebibytes.toFixed(0));
  }
  console.log();

  panels[work.title] = Object.fromEntries(Object.keys(subjects).map((name) => [name, ratios[name]]));
  if (ratios.Telltale > work.must) {
    console.error(`Telltale must stay within ${work.must}× of the pipe on: ${work.title}`);
    process.exitCode = 1;
  }
}
if (options.chart) writeFileSync(options.chart, chart(panels));
