import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { type Body, type Model, type Reply, type Script } from '#simulator';
import { backend, TestGateway } from '../support/gateway.js';
import { KEY, recipe } from './agent.js';

const [SETTINGS] = parse(recipe('Coding agents')).models;
export const SERVED: string = SETTINGS.deployments[0].model;
export const CONTEXT: number = SETTINGS.context_window;
export const SUMMARY = 'Some parts have been read; the rest are left.';

/** A gateway as the manual has it, before two simulated vLLM servers. The second is used only if the first is down. */
export async function stage(changes: object = {}) {
  const servers = await Promise.all([0, 1].map(() => backend({ server: 'vllm', models: { [SERVED]: {} } })));
  const deployments = servers.map(({ url }, priority) => ({ ...SETTINGS.deployments[0], url, priority }));
  const models = [{ ...SETTINGS, deployments, ...changes }];
  const gateway = await TestGateway.start({ models, auth: { keys: [{ name: 'agent', key: KEY }] } });
  /** The requests of the agent's own loop, which leaves out those for a title or a summary. */
  const turns: Body[] = [];
  const summaries: Body[] = [];

  /** Has the model take these steps, one for each turn. The last repeats. */
  function play(...steps: (Reply | Script)[]): void {
    const model: Model = async (body, turn) => {
      const prompt_tokens = Math.ceil(JSON.stringify([body.messages, body.tools]).length / 4);
      const refusal = overflow(prompt_tokens, body.max_completion_tokens ?? body.max_tokens ?? 0);
      if (refusal) return refusal;
      const last = JSON.stringify(turn.messages.at(-1));
      // Claude Code asks for its summary with the tools still on offer.
      const isAside = turn.tools.length === 0 || (last.includes('<summary>') && !last.includes(SUMMARY));
      if (isAside && /summar/i.test(last)) summaries.push(body);
      const step = isAside
        ? { reasoning: 'Briefly.', content: `<summary>${SUMMARY}</summary>` }
        : (steps[turns.push(body) - 1] ?? steps.at(-1));
      return { usage: { prompt_tokens }, ...(typeof step === 'function' ? await step(body, turn) : step) };
    };
    for (const server of servers) server.models[SERVED] = model;
  }

  const found = (kind: string, action: string) => gateway.metric('telltale_findings_total', { kind, action });
  return { gateway, servers, turns, summaries, play, found };
}

/** Stands before the gateway, and keeps all that it sends. */
export async function wiretap(origin: string): Promise<{ origin: string; heard: () => string }> {
  const heard: Buffer[] = [];
  const server = createServer((client) => {
    const gateway = connect(Number(new URL(origin).port), '127.0.0.1').on('data', (bytes) => heard.push(bytes));
    pipeline(client, gateway, client, () => {});
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  return { origin: `http://127.0.0.1:${port}`, heard: () => Buffer.concat(heard).toString() };
}

/** The simulator's own count leaves out the tools, which are most of an agent's prompt. */
function overflow(prompt: number, limit: number): Reply | undefined {
  const message = `This model's maximum context length is ${CONTEXT} tokens. However, you requested ${prompt + limit} tokens (${prompt} in the messages, ${limit} in the completion).`;
  return prompt + limit > CONTEXT ? { error: { status: 400, message } } : undefined;
}
