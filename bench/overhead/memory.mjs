// Sends a fresh gateway more than it has room for, and reads its peak memory: `npm run bench:memory [-- NAME...]`.
import { Readable } from 'node:stream';
import { Pool } from 'undici';
import { Program } from './program.mjs';
import { startTelltale } from './subjects.mjs';

const MAX_MEBIBYTES = 900;
const MIB = 2 ** 20;

const chat = (content, more) => JSON.stringify({ model: 'qwen3', messages: [{ role: 'user', content }], ...more });
const picture = chat([{ type: 'image_url', image_url: { url: `data:image/png;base64,${'A'.repeat(4.8 * MIB)}` } }]);
// One character beyond Latin-1 doubles the size of a string.
const longest = chat('€ word'.repeat(4 * MIB - 100));
const values = chat('Hi', { extra: Array.from({ length: 149_000 }, (_, at) => ({ [`k${at % 5000}`]: 0.5 })) });
const agent = chat('a € line of a file\n'.repeat(10_000));
const stored = JSON.stringify({ model: 'qwen3', input: '€ word'.repeat(MIB - 1000) });

const shared = (count, body, options) => Array(count).fill({ body: Buffer.from(body), ...options });
const keys = ['a', 'b', 'c'].map((name) => ({ name, key: `sk-${name}` }));
const RESPONSES = { path: '/v1/responses' };

/** Without Redis, stored responses take the gateway's own memory. */
async function fillStore(send) {
  await Promise.all(['sk-b', 'sk-c'].flatMap((key) => shared(8, stored, { ...RESPONSES, key })).map(send));
}

const LOADS = {
  pictures: () => shared(100, picture),
  chunked: () => shared(100, picture, { isChunked: true }),
  longest: () => shared(16, longest),
  'longest-chunked': () => shared(16, longest, { isChunked: true }),
  values: () => shared(30, values),
  agents: () => shared(1500, agent),
  async recalls(send) {
    await fillStore(send);
    let id;
    for (let turn = 0; turn < 4; turn++) {
      const body = JSON.stringify({ ...JSON.parse(stored), previous_response_id: id });
      ({ id } = JSON.parse((await send({ ...RESPONSES, body })).text));
    }
    return shared(8, JSON.stringify({ model: 'qwen3', input: 'Hi', previous_response_id: id }), RESPONSES);
  },
  async mixed(send) {
    await fillStore(send);
    return [
      ...shared(6, stored, RESPONSES),
      ...shared(40, picture),
      ...shared(6, longest),
      ...shared(10, values),
      ...shared(500, agent),
      ...shared(2000, chat('Hi'), { key: 'sk-b' }),
    ];
  },
};

const backend = await Program.start((port) => [process.execPath, `${import.meta.dirname}/sink.mjs`, port]);
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(LOADS);
console.log(
  '| Load | Requests | Served | Refused (503) | Seconds | Peak, MiB |\n| --- | --: | --: | --: | --: | --: |',
);
for (const name of names) {
  const gateway = await startTelltale(backend, { settings: { auth: { keys } } });
  const pool = new Pool(gateway.origin);
  const send = async ({ path = '/v1/chat/completions', body, isChunked, key = 'sk-a' }) => {
    const reply = await pool.request({
      method: 'POST',
      path,
      headers: { 'x-api-key': key },
      body: isChunked ? Readable.from([body]) : body,
    });
    return { status: reply.statusCode, text: await reply.body.text() };
  };
  const requests = await LOADS[name](send);
  const start = performance.now();
  const replies = await Promise.all(requests.map(send));
  const seconds = (performance.now() - start) / 1000;
  const served = replies.filter(({ status, text }) => status === 200 && text.includes('Seen.')).length;
  const refused = replies.filter(({ status }) => status === 503).length;
  const peak = gateway.mebibytes('VmHWM');
  console.log(`| ${name} | ${replies.length} | ${served} | ${refused} | ${seconds.toFixed(0)} | ${peak.toFixed(0)} |`);
  if (peak > MAX_MEBIBYTES || served + refused < replies.length) process.exitCode = 1;
  await pool.destroy();
  process.kill(gateway.pid, 'SIGKILL');
}
