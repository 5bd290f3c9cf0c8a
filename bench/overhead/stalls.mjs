// How long one request at the limits keeps all others waiting: `npm run bench:stalls [-- pattern]`.
import { setTimeout as sleep } from 'node:timers/promises';
import { percentile } from './load.mjs';
import { startBackend, startTelltale } from './subjects.mjs';
import { sourceFile } from './texts.mjs';

const BYTES = 32 * 2 ** 20 - 1000;
const VALUES = 300_000 - 100;
const RUNS = 5;

const text = (bytes) => sourceFile(bytes * 0.85, 0);
const asks = (content) => [{ role: 'user', content }];
const image = (bytes) => [{ type: 'image_url', image_url: { url: `data:image/png;base64,${'A'.repeat(bytes)}` } }];
const turns = () =>
  Array.from({ length: VALUES / 3 }, (_, at) => ({ role: at % 2 ? 'assistant' : 'user', content: 'a' }));

const CASES = {
  'a prompt of 200 KB': () => ['chat/completions', { messages: asks(text(2e5)) }],
  'a prompt of 4 MB, about a million tokens': () => ['chat/completions', { messages: asks(text(4e6)) }],
  'the same over raw harmony': () => ['chat/completions', { model: 'gpt-oss', messages: asks(text(4e6)) }],
  'an image of 32 MiB': () => ['chat/completions', { messages: asks(image(BYTES)) }],
  'a prompt of 32 MiB': () => ['chat/completions', { messages: asks(text(BYTES)) }],
  'the same, as a Responses request': () => ['responses', { input: text(BYTES) }],
  'the most messages there can be': () => ['chat/completions', { messages: turns() }],
  'the same, as Responses items': () => ['responses', { input: turns() }],
  'the most fields there can be': () => [
    'chat/completions',
    { messages: asks('Hi'), ...Object.fromEntries(Array.from({ length: 9990 }, (_, at) => [`k${at}`, 1])) },
  ],
  '32 MiB of empty lists, which is refused': () => [
    'chat/completions',
    { messages: Array(Math.floor(BYTES / 3)).fill([]) },
  ],
};

const gateway = await startTelltale(await startBackend(), { needsHarmony: true });

/** The longest delay of the gateway's event loop since the last call. It is sampled every 50 ms, which it includes. */
async function longestDelay() {
  const metrics = await (await fetch(`${gateway.origin}/metrics`)).text();
  return Number(/^nodejs_eventloop_lag_max_seconds (.+)/m.exec(metrics)[1]) * 1000;
}

async function serve(path, body) {
  await longestDelay();
  await sleep(100);
  const reply = await fetch(`${gateway.origin}/v1/${path}`, { method: 'POST', body });
  await reply.arrayBuffer();
  await sleep(100);
  return { status: reply.status, longest: await longestDelay() };
}

console.log('| Request | Status | Longest event-loop delay, ms |\n| --- | --: | --: |');
for (const [title, make] of Object.entries(CASES).filter(([title]) => title.match(process.argv[2] ?? ''))) {
  const runs = [];
  for (let run = 0; run < RUNS; run++) {
    const [path, request] = make();
    runs.push(await serve(path, Buffer.from(JSON.stringify({ model: 'qwen3', ...request }))));
  }
  const waits = runs.map(({ longest }) => longest);
  console.log(`| ${title} | ${runs[0].status} | ${percentile(waits, 0.5).toFixed(0)} |`);
}
