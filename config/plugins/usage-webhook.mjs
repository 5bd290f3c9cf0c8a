// Posts what each request used to a webhook, as `{ records: [...] }`, in batches. A batch that fails is sent again, so
// the receiver should pass over an `id` that it has seen. What is unsent when the process is killed is lost.
//
//   plugins:
//     - module: ./plugins/usage-webhook.mjs
//       options: { url: 'https://billing.example.com/usage', token: '${USAGE_TOKEN}', batch: 100, seconds: 10 }

/** @import { PluginFactory, StartContext } from 'telltale-gateway/plugin' */

/** While the receiver is down, no more than this many records wait. */
const MAX_WAITING = 100_000;
const SEND_MS = 4000;

/** @type {PluginFactory<{ url: string, token?: string, batch?: number, seconds?: number }>} */
export default ({ url, token, batch = 100, seconds = 10 }) => {
  if (!/^https?:\/\//.test(url)) throw new Error('options.url must be the URL of a webhook');
  if (!(batch >= 1 && seconds > 0)) throw new Error('options.batch and options.seconds must be numbers above 0');
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  /** @type {object[]} */
  const waiting = [];
  let dropped = 0;
  /** @type {Promise<void> | undefined} */
  let sending;
  /** @type {StartContext['log']} */
  let log;
  /** @type {ReturnType<typeof setInterval>} */
  let timer;

  async function sendAll() {
    while (waiting.length > 0) {
      const records = waiting.slice(0, batch);
      const request = { method: 'POST', headers, body: JSON.stringify({ records }) };
      // A redirect that is followed can become a GET, whose 200 would pass for a receipt.
      const response = await fetch(url, { ...request, signal: AbortSignal.timeout(SEND_MS), redirect: 'manual' });
      await response.body?.cancel();
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      waiting.splice(0, records.length);
      // Records that came meanwhile wait for a batch of their own.
      if (waiting.length < batch) return;
    }
  }

  const warn = (/** @type {string} */ why) =>
    log.warn(`${waiting.length} records are unsent, and ${dropped} dropped: ${why}`);

  /** One at a time, and it never rejects. */
  const flush = () =>
    (sending ??= sendAll()
      .catch((error) => warn(error.cause?.code ?? error.message))
      .finally(() => (sending = undefined)));

  return {
    apiVersion: 1,
    start(context) {
      log = context.log;
      timer = setInterval(() => void flush(), seconds * 1000);
    },
    onSettled({ id, time, key, team, model, outcome, prompt_tokens, completion_tokens, spend, attempts }) {
      if (attempts.length === 0) return;
      if (waiting.length >= MAX_WAITING) dropped++;
      else waiting.push({ id, time, key, team, model, outcome, prompt_tokens, completion_tokens, spend });
      if (waiting.length % batch === 0 && waiting.length < MAX_WAITING) void flush();
    },
    async close({ signal }) {
      clearInterval(timer);
      signal.addEventListener('abort', () => warn('the time to close is up'));
      // The first may be one that is under way, and that leaves a rest.
      await flush();
      await flush();
    },
  };
};
