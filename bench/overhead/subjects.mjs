import { randomBytes } from 'node:crypto';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { program } from '../../scripts/programs.mjs';
import { freePort } from './ports.mjs';
import { Program } from './program.mjs';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const MAIN = here('../../dist/apps/cli/src/main.js');
const node = process.execPath;
const KEY = `sk-${randomBytes(32).toString('hex')}`;
const WITH_KEY = { headers: { authorization: `Bearer ${KEY}` } };

const scratch = mkdtempSync(join(tmpdir(), 'telltale-bench-'));
process.env.XDG_STATE_HOME = scratch;
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export function written(name, content) {
  writeFileSync(join(scratch, name), typeof content === 'string' ? content : JSON.stringify(content));
  return join(scratch, name);
}

export const startBackend = () => Program.start((port) => [node, here('backend.mjs'), port]);

export const startPipe = (backend) => Program.startAlone((port) => [node, here('pipe.mjs'), port, backend.port]);

/** It gets the flags that this Node got. A raw deployment loads a tokenizer, so there is one only for work that needs it. */
export function startTelltale(backend, { needsHarmony, settings, main = MAIN } = {}) {
  const deployment = { adapter: 'vllm', url: `${backend.origin}/v1` };
  const models = [
    { name: 'qwen3', deployments: [deployment] },
    { name: 'qwen3-slow', deployments: [deployment] },
    { name: 'gpt-oss', deployments: [{ ...deployment, transport: needsHarmony ? 'raw' : 'chat' }] },
  ];
  return Program.startAlone((port) => [
    node,
    ...process.execArgv,
    main,
    'serve',
    '--port',
    port,
    '--config',
    written(`${port}.yaml`, { models, ...settings }),
  ]);
}

export const startRedis = () =>
  Program.start((port) => [program('redis-server'), '--bind', '127.0.0.1', '--port', port, '--save', '']);

/** With a key whose limits and budget are checked in Redis at each request. */
export async function startTelltaleWithRedis(backend) {
  const redis = await startRedis();
  const settings = {
    redis: { url: `redis://127.0.0.1:${redis.port}` },
    auth: { keys: [{ name: 'bench', key: KEY, rpm: 1e9, tpm: 1e12 }] },
  };
  return Object.assign(await startTelltale(backend, { settings }), WITH_KEY);
}

const LITELLM = here('../../.cache/peers/litellm/bin/litellm');
const PORTKEY = here('../../.cache/peers/portkey/node_modules/@portkey-ai/gateway/build/start-server.js');
const SMG = here('../../.cache/peers/smg/bin/smg');
const NGINX = here('../../.cache/peers/nginx');

const startNginx = (backend) =>
  Program.startAlone((port) => {
    const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`);
    const config = `daemon off; master_process off; pid ${join(tmpdir(), `telltale-bench-${port}.pid`)}; events {}
      http {
        access_log off; client_body_buffer_size 1m; ${paths.join(' ')}
        upstream backend { server 127.0.0.1:${backend.port}; keepalive 64; }
        server {
          listen 127.0.0.1:${port};
          location / { proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; }
        }
      }`;
    return [NGINX, '-p', scratch, '-e', 'stderr', '-c', written('nginx.conf', config)];
  });

/** It listens before it has found its worker, and until then refuses requests. */
async function startSmg(backend) {
  const metrics = ['--prometheus-host', '127.0.0.1', '--prometheus-port', await freePort()];
  const routing = ['--worker-urls', backend.origin, '--policy', 'round_robin', '--disable-tokenizer-autoload'];
  const smg = await Program.startAlone((port) => {
    return [SMG, 'launch', '--host', '127.0.0.1', '--port', port, '--log-level', 'warn', ...metrics, ...routing];
  });
  for (let tries = 0; tries < 600 && !(await fetch(`${smg.origin}/readiness`)).ok; tries++) await sleep(100);
  return smg;
}

async function startPortkey(backend) {
  const command = (port) => [node, '--import', here('on-loopback.mjs'), PORTKEY, `--port=${port}`, '--headless'];
  const headers = { 'x-portkey-provider': 'openai', 'x-portkey-custom-host': `${backend.origin}/v1` };
  return Object.assign(await Program.startAlone(command, { NODE_ENV: 'production' }), { headers });
}

/** With a master key, since it does not start without one. */
async function startLiteLlm(backend) {
  const litellm_params = { model: 'hosted_vllm/qwen3', api_base: `${backend.origin}/v1` };
  const config = written('litellm.yaml', { model_list: [{ model_name: 'qwen3', litellm_params }] });
  const command = (port) => [
    LITELLM,
    '--config',
    config,
    '--host',
    '127.0.0.1',
    '--port',
    port,
    '--telemetry',
    'False',
  ];
  const env = {
    LITELLM_MASTER_KEY: KEY,
    LITELLM_LOCAL_MODEL_COST_MAP: 'True',
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'True',
    LITELLM_LOG: 'ERROR',
    LITELLM_MODE: 'PRODUCTION',
  };
  return Object.assign(await Program.startAlone(command, env), WITH_KEY);
}

/** The peers that `bench/overhead/install-peers.sh` has installed. */
export const PEERS = Object.fromEntries(
  [
    ['nginx', NGINX, startNginx],
    ['SMG', SMG, startSmg],
    ['Portkey', PORTKEY, startPortkey],
    ['LiteLLM', LITELLM, startLiteLlm],
  ].flatMap(([name, file, start]) => (existsSync(file) ? [[name, start]] : [])),
);
