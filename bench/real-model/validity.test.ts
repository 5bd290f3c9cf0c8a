// How often a small model's calls and JSON are valid, directly and through the gateway.
import { appendFileSync, writeFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { Ajv } from 'ajv';
import OpenAI from 'openai';
import { expect, onTestFinished, test } from 'vitest';
import { weights } from '../../test/live/llama.js';
import { startOllama } from '../../test/servers/processes.js';
import { gatewayFor } from '../../test/support/gateway.js';
import { REQUESTS } from './requests.js';

const MODEL = process.env.BENCH_MODEL ?? 'HuggingFaceTB/SmolLM2-1.7B-Instruct';
const LOG = '.cache/validity.jsonl';
const ajv = new Ajv({ strict: false });

/** Read by hand, since the SDK's helpers throw on what is to be counted. */
async function replyOf(openai: OpenAI, request) {
  const reply = {
    content: '',
    calls: [],
    finish: '',
    findings: [],
    tokens: { prompt: 0, completion: 0 },
    error: undefined,
  };
  try {
    const usage = request.stream && { stream_options: { include_usage: true } };
    const response = await openai.chat.completions.create({ model: 'm', ...request, ...usage });
    for await (const {
      choices: [choice],
      usage: used,
      telltale,
    } of Readable.from(request.stream ? response : [response])) {
      const message = choice?.delta ?? choice?.message ?? {};
      reply.content += message.content ?? '';
      reply.finish = choice?.finish_reason ?? reply.finish;
      reply.findings.push(...(telltale?.findings ?? []));
      if (used) reply.tokens = { prompt: used.prompt_tokens, completion: used.completion_tokens };
      for (const { index = reply.calls.length, function: piece } of message.tool_calls ?? []) {
        (reply.calls[index] ??= { name: piece.name, json: '' }).json += piece.arguments ?? '';
      }
    }
  } catch (error) {
    if (error instanceof OpenAI.APIConnectionError) throw error;
    reply.error = error.message;
  }
  return reply;
}

function fits(schema: object | undefined, json: string): boolean {
  try {
    return schema !== undefined && ajv.validate(schema, JSON.parse(json));
  } catch {
    return false;
  }
}

function verdictOn(
  { tools, tool_choice: choice, response_format: format },
  { content, calls, finish, findings, error },
) {
  const allowed = tools?.filter((tool) => tool.function.name === (choice.function ?? tool.function).name);
  const isValid = tools
    ? calls.length > 0 &&
      calls.every(({ name, json }) =>
        fits(allowed.find((tool) => tool.function.name === name)?.function.parameters, json),
      )
    : fits(format.json_schema?.schema ?? {}, content);
  if (isValid && !error) return 'valid';
  if (error || finish === 'length' || findings.some(({ action }) => action === 'flagged')) return 'wrong, and said so';
  const isProse = calls.length === 0 && /\w/.test(content) && !/tool_call|"name"/.test(content);
  return choice === 'auto' && isProse ? 'prose, which auto allows' : 'wrong, with nobody told';
}

test(`${REQUESTS.length} requests to ${MODEL}`, async () => {
  const modelfiles = { m: fileURLToPath(new URL('Modelfile', import.meta.url)) };
  const server = await startOllama({ gguf: await weights(MODEL, 'Q4_0'), modelfiles, context: 2048 });
  onTestFinished(server.stop);
  const gateway = await gatewayFor([{ adapter: 'ollama', url: server.url }]);
  const routes = {
    directly: new OpenAI({ baseURL: server.url, apiKey: 'unused', maxRetries: 0 }),
    'through Telltale': gateway.openai(),
  };

  const table = { directly: {}, 'through Telltale': {} };
  const directTokens = { prompt: 0, completion: 0 };
  const replies = [];
  writeFileSync(LOG, '');
  for (const request of REQUESTS) {
    for (const [route, openai] of Object.entries(routes)) {
      const reply = await replyOf(openai, request);
      const verdict = verdictOn(request, reply);
      table[route][verdict] = (table[route][verdict] ?? 0) + 1;
      replies.push({ route, verdict, request, reply });
      appendFileSync(LOG, `${JSON.stringify(replies.at(-1))}\n`);
      if (route === 'directly') for (const type in directTokens) directTokens[type] += reply.tokens[type];
    }
    if (replies.length % 40 === 0) console.log(`${replies.length / 2} of ${REQUESTS.length}`);
  }
  for (const type in directTokens) {
    table.directly[`${type} tokens`] = directTokens[type];
    table['through Telltale'][`${type} tokens`] = await gateway.metric('telltale_tokens_total', { type });
  }
  console.table(table);
  expect(replies.filter(({ route, verdict }) => route !== 'directly' && verdict.includes('nobody'))).toEqual([]);
});
