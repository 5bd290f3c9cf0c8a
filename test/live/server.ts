import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import OpenAI from 'openai';
import { program } from '../../scripts/programs.mjs';
import { convertToGguf, SOURCE_FILES } from './gguf.js';

const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const WEIGHTS = fileURLToPath(new URL(`../../.cache/models/${MODEL}.gguf`, import.meta.url));
const TEMPLATE = fileURLToPath(new URL('thinking.jinja', import.meta.url));

export interface LiveServer {
  /** As a config file would give it. */
  deployment: { adapter: string; url: string; model: string; api_key?: string };
  /** Goes to the server with no gateway in between. */
  direct: OpenAI;
  stop: () => void;
}

/** The server at `LIVE_URL`, or else a llama-server of our own. */
export async function liveServer(): Promise<LiveServer> {
  const { LIVE_URL, LIVE_MODEL, LIVE_API_KEY: api_key, LIVE_ADAPTER = LIVE_URL ? 'openai' : 'llamacpp' } = process.env;
  const { url, stop } = LIVE_URL ? { url: LIVE_URL, stop: () => {} } : await startLlamaServer();
  const direct = new OpenAI({ baseURL: url, apiKey: api_key ?? 'unused', maxRetries: 0 });
  const model = LIVE_MODEL ?? (await direct.models.list()).data[0].id;
  return { deployment: { adapter: LIVE_ADAPTER, url, model, api_key }, direct, stop };
}

export async function startLlamaServer(): Promise<{ url: string; stop: () => void }> {
  const flags = {
    model: await weights(),
    alias: MODEL,
    'chat-template-file': TEMPLATE,
    host: '127.0.0.1',
    port: 0,
    threads: 1,
    parallel: 1,
    'ctx-size': 2048,
  };
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const child = spawn(program('llama-server'), ['--jinja', ...args], { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  return new Promise((resolve, reject) => {
    child.stderr.on('data', (data) => {
      const origin = /server is listening on (\S+)\n/.exec((log += data))?.[1];
      if (origin) resolve({ url: `${origin}/v1`, stop: () => void child.kill('SIGKILL') });
    });
    child.on('error', reject).on('close', () => reject(new Error(`llama-server ended:\n${log}`)));
  });
}

/** The path of the model's GGUF file. */
export async function weights(): Promise<string> {
  if (!existsSync(WEIGHTS)) await fetchWeights();
  return WEIGHTS;
}

async function fetchWeights(): Promise<void> {
  const hub = process.env.HF_ENDPOINT ?? 'https://huggingface.co';
  const files = SOURCE_FILES.map(async (name) => {
    const response = await fetch(`${hub}/${MODEL}/resolve/main/${name}`);
    if (!response.ok) throw new Error(`${name} of ${MODEL} could not be downloaded: HTTP ${response.status}.`);
    return Buffer.from(await response.arrayBuffer());
  });
  await mkdir(dirname(WEIGHTS), { recursive: true });
  await convertToGguf(await Promise.all(files), `${WEIGHTS}.part`);
  await rename(`${WEIGHTS}.part`, WEIGHTS);
}
