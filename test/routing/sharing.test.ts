import { describe, expect, it } from 'vitest';
import { ask, gist, read, send } from '../support/ask.js';
import { deploy, gatewayFor, held, TestGateway } from '../support/gateway.js';
import { call, newKey, useReplicas } from '../support/replicas.js';
import { MASTER, messages } from '../support/samples.js';

const replicas = useReplicas();
const auth = { master_key: MASTER };

it("serves another key's request before a batch that fills the queue, and a team of low priority after both", async () => {
  const slow = held({ content: 'Done.' });
  const server = await deploy('a', slow.model);
  const models = [{ name: 'm', queue: { size: 6 }, deployments: [{ ...server.deployment, max_in_flight: 1 }] }];
  const [a, b] = await replicas({ models, auth });
  await call(a, '/team/new', { team_id: 'nightly', priority: 1 });
  const keys = { batch: await newKey(a), low: await newKey(a, { team_id: 'nightly' }), chat: await newKey(a) };
  const ended: string[] = [];
  const start = async (name: string) => ended.push(`${name} ${gist(await ask(b, { key: keys[name], prompt: name }))}`);

  const all = Array.from({ length: 7 }, () => start('batch'));
  await expect.poll(() => b.metric('telltale_queued_requests')).toBe(6);
  all.push(start('low'), start('chat'));
  await expect.poll(() => ended).toEqual(['batch queue_full', 'batch queue_full']);
  slow.release();
  await Promise.all(all);
  const order = server.requests.map(({ body }) => body.messages[0].content);
  expect(order).toEqual(['batch', 'chat', 'batch', 'batch', 'batch', 'batch', 'low']);
});

describe('a model whose server fails, and whose fallback is elsewhere', () => {
  async function settings(failure: object = { error: { status: 500 } }) {
    const [local, cloud] = [await deploy('local', failure), await deploy('云', { content: 'From afar.' })];
    const models = [
      { name: 'm', retries: 0, recovery: { attempts: 0 }, fallbacks: ['hosted'], deployments: [local.deployment] },
      { name: 'hosted', deployments: [cloud.deployment] },
    ];
    return { local, cloud, models };
  }
  const servedBy = ({ headers }) => `${headers['x-telltale-model']} ${headers['x-telltale-deployment']}`;

  it.each([false, true])('says who served, with stream: %s', async (stream) => {
    const gateway = await TestGateway.start({ models: (await settings()).models });
    expect(servedBy(await ask(gateway, { stream }))).toBe(`hosted ${encodeURI('云')}`);
    expect(servedBy(await ask(gateway, { stream, disable_fallbacks: true }))).toBe('m local');
  });

  it('says so in the last event of a stream whose headers had left', async () => {
    const gateway = await TestGateway.start({ models: (await settings({ reasoning: 'Hm.', ending: 'eof' })).models });
    const response = await send(gateway, { stream: true });
    expect(response.headers.get('x-telltale-model')).toBe('m');
    expect(await response.clone().text()).toContain('"model":"hosted","deployment":"云"}');
    expect(gist(await read(response))).toBe('From afar.');
  });

  it.each([{ status: 500 }, { status: 400, message: 'The maximum context length is exceeded.' }])(
    'stays on the model for a key, a team or a request that says so, after a $status',
    async (error) => {
      const { local, cloud, models } = await settings({ error });
      const [a, b] = await replicas({
        models,
        auth: { ...auth, keys: [{ name: 'ci', key: 'sk-ci', disable_fallbacks: true }] },
      });
      await call(a, '/team/new', { team_id: 'legal', disable_fallbacks: true });
      const made = [{ disable_fallbacks: true }, { metadata: { disable_fallbacks: true } }, { team_id: 'legal' }];
      for (const key of ['sk-ci', ...(await Promise.all(made.map((each) => newKey(a, each))))]) {
        expect((await ask(b, { key, disable_fallbacks: false })).status).not.toBe(200);
      }
      for (const [route, body] of Object.entries({
        'chat/completions': { messages },
        messages: { messages, max_tokens: 99 },
        responses: { input: 'Hi' },
        embeddings: { input: 'Hi' },
      })) {
        expect((await call(b, `/v1/${route}`, { model: 'm', disable_fallbacks: true, ...body })).status).not.toBe(200);
      }
      expect([local.requests.length, cloud.requests.length]).toEqual([8, 0]);
      expect(JSON.stringify(local.requests.map(({ body }) => body))).not.toContain('disable_fallbacks');
    },
  );
});

it('takes nothing but true or false for disable_fallbacks', async () => {
  const gateway = await gatewayFor([(await deploy('a')).deployment]);
  const { body } = await call(gateway, '/v1/chat/completions', { model: 'm', messages, disable_fallbacks: 'yes' });
  expect(body.error.message).toBe("'disable_fallbacks' must be true or false.");
});
