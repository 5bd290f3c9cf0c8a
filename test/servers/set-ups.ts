import { SMALLEST_MODEL, startLlamaServer } from '../live/llama.js';
import { type Running, startOllama, startPuppet } from './processes.js';

/** A server, started in one way. */
export interface SetUp {
  adapter: string;
  /** The served name, from which the family is guessed. */
  model: string;
  start: () => Promise<Running>;
}

function puppet(adapter: 'vllm' | 'sglang', model: string, flags?: string): SetUp {
  return { adapter, model, start: () => startPuppet(adapter, model, flags) };
}

const PARSERS = '--reasoning-parser qwen3 --tool-call-parser qwen3_coder';

export const SET_UPS = {
  vllm: puppet('vllm', 'qwen3.5', `${PARSERS} --enable-auto-tool-choice`),
  'vllm-no-tool-parser': puppet('vllm', 'qwen3.5', '--reasoning-parser qwen3'),
  'vllm-no-parsers': puppet('vllm', 'qwen3.5'),
  'vllm-harmony': puppet('vllm', 'gpt-oss'),
  sglang: puppet('sglang', 'qwen3.5', PARSERS),
  'sglang-harmony': puppet('sglang', 'gpt-oss'),
  llamacpp: { adapter: 'llamacpp', model: SMALLEST_MODEL, start: startLlamaServer },
  ollama: { adapter: 'ollama', model: 'thinking', start: startOllama },
} satisfies Record<string, SetUp>;

export type SetUpName = keyof typeof SET_UPS;

export const SET_UP_NAMES = Object.keys(SET_UPS) as SetUpName[];
