// The example plugins, when the service that they call answers oddly.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import webhook from '../../config/plugins/usage-webhook.mjs';
import { ask } from '../support/ask.js';
import { setUp } from '../support/gateway.js';
import { never, service } from '../support/plugins.js';

/** It sends every POST on to a page that is pleased with anything. */
async function redirecting(): Promise<string> {
  const server = createServer(({ method }, response) =>
    response.writeHead(method === 'POST' ? 302 : 200, { location: '/' }).end('{"results":[{"flagged":false}]}'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const answering = (results: object[]) => async () => (await service(() => ({ results }))).url;

test.each([
  ['no results', answering([]), 'NO_VERDICT'],
  ['a result in other words', answering([{ is_flagged: true }]), 'NO_VERDICT'],
  ['a redirect', redirecting, 'HTTP_302'],
])('the guard does not take %s for a pass', async (_, address, code) => {
  const plugins = [{ module: resolve('config/plugins/guard.mjs'), options: { url: await address() } }];
  const { gateway } = await setUp({ models: { m: { content: 'Hi.' } }, settings: { plugins } });
  expect(await ask(gateway)).toMatchObject({ status: 500, code: 'plugin_failed' });
  expect(gateway.logs).toContainEqual(expect.objectContaining({ plugin: 'guard', code }));
});

function webhookWithOneRecord(url: string) {
  const warnings: string[] = [];
  const plugin = webhook({ url });
  plugin.start({ log: { warn: (said) => warnings.push(said) } });
  plugin.onSettled({ id: 'a', attempts: [{}] });
  return { plugin, warnings };
}

test('the webhook does not take a redirect for a receipt', async () => {
  const { plugin, warnings } = webhookWithOneRecord(await redirecting());
  await plugin.close(new AbortController());
  expect(warnings.at(-1)).toBe('1 records are unsent, and 0 dropped: HTTP 302');
});

test('the webhook says how much is lost when its time to close is up', async () => {
  const { plugin, warnings } = webhookWithOneRecord((await service(never)).url);
  const deadline = new AbortController();
  void plugin.close(deadline);
  deadline.abort();
  expect(warnings).toEqual(['1 records are unsent, and 0 dropped: the time to close is up']);
});
