import OpenAI from 'openai';
import { startLlamaServer } from './llama.js';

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
