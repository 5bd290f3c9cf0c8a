import { readFileSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ask } from '../support/ask.js';
import { backend } from '../support/gateway.js';
import { service } from '../support/plugins.js';
import { Cluster } from './support/cluster.js';
import { Kubelet } from './support/kubelet.js';
import { Release } from './support/release.js';

const read = (file) => readFileSync(file, 'utf8');

let cluster: Cluster;
beforeAll(async () => {
  cluster = await Cluster.start();
});

it("runs the manual's plugins with their options, and lets the webhook flush before the pod ends", async () => {
  const moderation = await service(({ input }) => ({ results: [{ flagged: input.includes('poison') }] }));
  const billing = await service();
  const { url } = await backend({ models: { m: { content: 'Hi.' } } });
  const [, example] = /### Templates and plugins.*?```yaml\n(.*?)```/s.exec(read('docs/kubernetes.md'))!;
  const values = parse(example);
  const [guard, webhook] = values.config.plugins;
  guard.options.url = moderation.url;
  Object.assign(webhook.options, { url: billing.url, seconds: 3600 });
  values.config.models = [{ name: 'm', deployments: [{ url }] }];
  values.files = Object.fromEntries(
    ['plugins/guard.mjs', 'plugins/usage-webhook.mjs'].map((path) => [path, read(`config/${path}`)]),
  );

  const release = await Release.in(cluster);
  await release.helm('install', values);
  const kubelet = new Kubelet(release);
  const pod = await kubelet.start('gateway');
  const { TELLTALE_MASTER_KEY: key } = await release.secret();
  expect(await ask(kubelet.gateway, { key, prompt: 'poison' })).toMatchObject({ code: 'content_policy_violation' });
  expect(await ask(kubelet.gateway, { key })).toMatchObject({ text: 'Hi.' });
  expect(billing.calls).toEqual([]);

  expect(await pod.stop()).toBe(0);
  expect(billing.calls).toMatchObject([
    { headers: { authorization: `Bearer ${values.secrets.USAGE_TOKEN}` }, body: { records: [{ model: 'm' }] } },
  ]);
  expect(JSON.stringify(await release.get('configmaps'))).not.toContain(values.secrets.USAGE_TOKEN);
});

it.each([
  [{ module: './own.mjs' }, /plugins\[0\]: `files` has no "own.mjs"/],
  [{ module: 'own', options: { api_key: 'hunter2' } }, /plugins\[0\].options.api_key: a key may not go into/],
  [{ module: 'own', options: { headers: { Authorization: 'hunter2' } } }, /options.Authorization: a key may not go/],
  [{ module: 'own', options: { token: '${UNSET}' } }, /nothing sets \$\{UNSET\}/],
  [{ module: 'own', option: {} }, /'option' not allowed/],
])('refuses %j', async (plugin, message) => {
  const { status, output } = await (await Release.in(cluster)).attempt('install', { config: { plugins: [plugin] } });
  expect({ status, output }).toEqual({ status: 1, output: expect.stringMatching(message) });
  expect(output).not.toContain('hunter2');
});

it('takes options that only sound like keys', async () => {
  const release = await Release.in(cluster);
  const plugins = [{ module: 'own', options: { max_tokens: 100, keys: ['app'], by_key: true } }, 'other'];
  await release.helm('install', { config: { plugins } });
  expect(parse((await release.get('configmaps')).data['config.yaml']).plugins).toEqual(plugins);
});
