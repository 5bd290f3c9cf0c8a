import { execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { program } from '../../scripts/programs.mjs';
import { convertToGguf, SOURCE_FILES } from './gguf.js';

export const SMALLEST_MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const TEMPLATE = fileURLToPath(new URL('thinking.jinja', import.meta.url));

export async function startLlamaServer(): Promise<{ url: string; stop: () => void }> {
  const flags = {
    model: await weights(),
    alias: SMALLEST_MODEL,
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

/** The path of a model's GGUF file. */
export async function weights(model = SMALLEST_MODEL, quantisation?: string): Promise<string> {
  const file = fileURLToPath(
    new URL(`../../.cache/models/${model}${quantisation ? `-${quantisation}` : ''}.gguf`, import.meta.url),
  );
  if (existsSync(file)) return file;
  const part = `${file}.${process.pid}`;
  await mkdir(dirname(file), { recursive: true });
  if (quantisation)
    execFileSync(program('llama-quantize'), [await weights(model), part, quantisation], { stdio: 'ignore' });
  else await convertToGguf(await Promise.all(SOURCE_FILES.map((name) => download(model, name))), part);
  await rename(part, file);
  return file;
}

async function download(model: string, name: string): Promise<Buffer> {
  const response = await fetch(`${process.env.HF_ENDPOINT ?? 'https://huggingface.co'}/${model}/resolve/main/${name}`);
  if (!response.ok) throw new Error(`${name} of ${model} could not be downloaded: HTTP ${response.status}.`);
  return Buffer.from(await response.arrayBuffer());
}
