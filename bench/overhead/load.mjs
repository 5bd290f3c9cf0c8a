import { Pool } from 'undici';

/** Sends the work once, and fails unless the answer is right. */
export async function send(pool, { path, body, isRight }, headers) {
  const reply = await pool.request({
    method: 'POST',
    path,
    body,
    headers: { 'content-type': 'application/json', ...headers },
  });
  const text = await reply.body.text();
  if (reply.statusCode !== 200 || !isRight(text))
    throw new Error(`A wrong reply (${reply.statusCode}): ${text.slice(0, 300)}`);
}

/** Keeps each connection busy for so many seconds. Returns every request's milliseconds, and the seconds it all took. */
export async function load({ origin, headers }, work, seconds, connections = work.connections) {
  const pool = new Pool(origin, { connections });
  const latencies = [];
  const start = performance.now();
  const keepBusy = async () => {
    while (performance.now() - start < seconds * 1000) {
      const sent = performance.now();
      await send(pool, work, headers);
      latencies.push(performance.now() - sent);
    }
  };
  await Promise.all(Array.from({ length: connections }, keepBusy)).finally(() => pool.destroy());
  return { latencies, seconds: (performance.now() - start) / 1000 };
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}
