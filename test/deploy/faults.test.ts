// Each test causes a real fault at a running gateway, and waits for a real Prometheus to fire the chart's alert.
import { rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { ALERTS } from '../../monitoring/alerts.js';
import { ask } from '../support/ask.js';
import { deploy, TestGateway } from '../support/gateway.js';
import { temporaryFolder } from '../support/process.js';
import { RedisServer } from '../support/redis.js';
import { newKey } from '../support/replicas.js';
import { MASTER, tools } from '../support/samples.js';
import { ownAddress, run } from './support/processes.js';
import { startPrometheus } from './support/prometheus.js';

/** Only the durations are scaled: a minute of the rules takes this many seconds. */
const MINUTE = 2;
const PORT = 4000;
const NAMESPACE = 'ai';
const INTEGER = { type: 'object', properties: { total: { type: 'integer' } }, required: ['total'] };
const FORMAT = { response_format: { type: 'json_schema', json_schema: { name: 'sum', schema: INTEGER } } };
const ON_A = { model: 'm', deployment: 'a' };

/** A gateway whose model `m` is on the server `a`, with the server `b` and a Redis to use if a case wants them. */
async function startScene(host: string, { model = {}, usesB = '', hasRedis = false, hasFile = false }) {
  const [a, b] = await Promise.all(['a', 'b'].map((name) => deploy(name, undefined, { server: 'vllm' })));
  const [onA, onB] = [a, b].map(({ deployment }) => ({ ...deployment, adapter: 'vllm' }));
  const redis = hasRedis ? await RedisServer.start() : undefined;
  onTestFinished(() => redis?.stop());
  const health = { rest: MINUTE / 4 };
  const models = [
    {
      name: 'm',
      deployments: usesB === 'as a peer' ? [onA, onB] : [onA],
      fallbacks: usesB === 'as a fallback' ? ['cloud'] : [],
      retries: usesB === 'as a peer' ? 1 : 0,
      health,
      ...model,
    },
    { name: 'cloud', deployments: [onB], health },
  ];
  const state_dir = hasFile ? temporaryFolder() : undefined;
  const settings = { models, auth: { master_key: MASTER }, state_dir, ...(redis && { redis: { url: redis.url } }) };
  const gateway = await TestGateway.start(settings, { host, port: PORT });
  const send = (question = {}) => ask(gateway, { key: MASTER, ...question });
  return {
    a,
    redis,
    state_dir,
    gateway,
    send,
    /** Sends a few requests a second until the test ends. */
    keepSending: (question = {}) => {
      const stop = new AbortController();
      const sending = (async () => {
        while (!stop.signal.aborted) await Promise.all([send(question), sleep(100)]);
      })();
      onTestFinished(() => (stop.abort(), sending));
    },
  };
}

const answering = (reply, question?) => (scene) => {
  scene.a.models.m = reply;
  scene.keepSending(question);
};
const answeringOnce = (reply, question?) => (scene) => {
  scene.a.models.m = reply;
  return scene.send(question);
};
const dying = (scene) => scene.a.close().then(() => scene.keepSending());

/** `also` lists the other alerts that the same fault may rightly fire. */
const CASES = [
  {
    alert: 'SilentEmptyRateHigh',
    fault: 'every other reply is empty',
    cause: answering((_, { attempt }) => (attempt % 2 ? {} : { content: 'a' })),
    labels: ON_A,
  },
  {
    alert: 'EmptyRepliesReachUsers',
    fault: 'a single empty reply is delivered',
    model: { recovery: { attempts: 0, on_failure: 'pass' } },
    cause: answeringOnce({}),
    labels: { model: 'm', cause: 'empty_reply' },
  },
  {
    alert: 'ToolCallsDropped',
    fault: 'a single call is lost',
    model: { recovery: { attempts: 0 } },
    cause: answeringOnce({ finish: 'tool_calls' }, { tools }),
    labels: ON_A,
  },
  ...['error', 'pass'].map((on_failure) => ({
    alert: 'InvalidReplyRateHigh',
    fault: `replies break their schema, with on_failure: ${on_failure}`,
    model: { recovery: { attempts: 0, on_failure } },
    cause: answering({ content: '{"total":"unknown"}' }, FORMAT),
    labels: ON_A,
    also: ['ErrorRateHigh'],
  })),
  {
    alert: 'ErrorRateHigh',
    fault: 'every third call ends in a 500',
    cause: answering((_, { attempt }) => (attempt % 3 ? { content: 'a' } : { error: { status: 500 } })),
    labels: { model: 'm' },
  },
  {
    alert: 'ModelOnFallback',
    fault: 'the only server is dead and a fallback answers',
    usesB: 'as a fallback',
    cause: dying,
    labels: { model: 'm' },
    also: ['ModelDown', 'DeploymentResting'],
  },
  ...[401, 403].map((status) => ({
    alert: 'BackendRefusesCredentials',
    fault: `a server answers a single call with ${status}`,
    cause: answeringOnce({ error: { status } }),
    labels: ON_A,
  })),
  { alert: 'DeploymentResting', fault: 'one of two servers is dead', usesB: 'as a peer', cause: dying, labels: ON_A },
  {
    alert: 'DeploymentDegraded',
    fault: 'one of two servers leaves every other call in the text',
    usesB: 'as a peer',
    cause: async ({ a, send }) => {
      const inText = {
        content: `<tool_call>{"name": "${tools[0].function.name}", "arguments": {"city": "Oslo"}}</tool_call>`,
      };
      a.models.m = (_, { attempt }) => (attempt % 2 ? inText : { content: 'a' });
      for (let count = 0; count < 200; count++) await send({ tools });
    },
    labels: { ...ON_A, kind: 'tool_call_in_text' },
  },
  {
    alert: 'ModelDown',
    fault: 'the only server is dead, with no traffic',
    cause: ({ a }) => a.close(),
    labels: { model: 'm' },
    also: ['DeploymentResting'],
  },
  ...[
    { fault: 'the only server is dead, with traffic', cause: dying },
    { fault: 'the only server answers 404 to every call', cause: answering({ error: { status: 404 } }) },
  ].map((one) => ({
    alert: 'ModelDown',
    ...one,
    labels: { model: 'm' },
    also: ['ErrorRateHigh', 'DeploymentResting'],
  })),
  { alert: 'RedisDown', fault: 'Redis is killed', hasRedis: true, cause: ({ redis }) => redis.kill() },
  {
    alert: 'RedisDataLost',
    fault: 'Redis restarts empty',
    hasRedis: true,
    cause: async ({ gateway, redis }) => {
      await newKey(gateway);
      await redis.kill();
      await redis.revive();
    },
    also: ['RedisDown'],
  },
  {
    alert: 'StateFileNotWritable',
    fault: 'a file takes the place of its folder',
    hasFile: true,
    cause: ({ state_dir, keepSending }) => {
      rmSync(state_dir, { recursive: true });
      writeFileSync(state_dir, '');
      keepSending();
    },
  },
  { alert: 'ConfigReloadFailed', fault: 'the config is broken', cause: ({ gateway }) => gateway.reload({ models: 1 }) },
  { alert: 'Down', fault: 'the gateway stops', cause: ({ gateway }) => gateway.running.close() },
];

/** Each test has a release of its own, so that its alerts are apart from the others'. */
const releases = Array.from({ length: CASES.length + 1 }, (_, at) => ({ job: `telltale-${at}`, host: ownAddress() }));
let prometheus;

async function renderedRules(job: string) {
  const chart = ['template', job, 'helm/telltale', '--namespace', NAMESPACE, '--set', 'monitoring.rules=true'];
  const only = ['--set', 'demo.enabled=true', '--show-only', 'templates/prometheusrule.yaml'];
  const { output } = await run('helm', [...chart, ...only], { env: {} });
  const scaled = output.replaceAll(
    /(?<=\[|for: )(\d+)([mh])\b/g,
    (_, count, unit) => `${count * MINUTE * (unit === 'h' ? 60 : 1)}s`,
  );
  return { ...parse(scaled).spec.groups[0], name: job };
}

beforeAll(async () => {
  const groups = [];
  for (const { job } of releases) groups.push(await renderedRules(job));
  const static_configs = releases.map(({ job, host }) => ({
    targets: [`${host}:${PORT}`],
    labels: { job, namespace: NAMESPACE },
  }));
  prometheus = await startPrometheus({ job_name: 'gateways', static_configs }, { groups });
});

async function alertsOf(job: string, states = ['firing']) {
  const { rules } = (await prometheus('rules')).groups.find(({ name }) => name === job);
  return rules.flatMap(({ alerts }) => alerts).flatMap(({ state, labels }) => (states.includes(state) ? labels : []));
}

/** Starts the next release's gateway, and waits until Prometheus scrapes it and has no alert for it. */
async function startWatched(options) {
  const { job, host } = releases.pop();
  const scene = await startScene(host, options);
  await expect.poll(async () => (await prometheus('query', { query: `up{job="${job}"} == 1` })).result).toHaveLength(1);
  await expect.poll(() => alertsOf(job)).toEqual([]);
  return { ...scene, job };
}

it('has a fault for every alert', () => {
  expect(new Set(CASES.map(({ alert }) => `Telltale${alert}`))).toEqual(new Set(ALERTS.map(({ name }) => name)));
});

it.each(CASES)('$alert fires when $fault', async ({ alert, cause, labels, also = [], ...options }) => {
  const scene = await startWatched(options);
  await cause(scene);
  const expected = expect.objectContaining({ alertname: `Telltale${alert}`, namespace: NAMESPACE, ...labels });
  await expect.poll(() => alertsOf(scene.job)).toContainEqual(expected);
  const names = (await alertsOf(scene.job)).map(({ alertname }) => alertname.replace('Telltale', ''));
  expect([alert, ...also]).toEqual(expect.arrayContaining(names));
});

it('no alert fires for a healthy gateway, whose clients also send bad requests', async () => {
  const { job, a, keepSending } = await startWatched({ usesB: 'as a fallback', hasRedis: true });
  a.models.m = (_, { prompt }) => (prompt === 'bad' ? { error: { status: 400 } } : { content: '{"total":1}' });
  for (const question of [{ stream: true }, FORMAT, { prompt: 'bad' }, { model: 'none' }, { key: 'sk-wrong' }]) {
    keepSending(question);
  }
  // This is longer than any alert waits.
  for (let second = 0; second < 12 * MINUTE; second++) {
    expect(await alertsOf(job)).toEqual([]);
    await sleep(1000);
  }
  const clean = await prometheus('query', { query: `telltale_requests_total{job="${job}",outcome="clean"} > 20` });
  expect(clean.result).toHaveLength(1);
});
