import type { OpenAI } from 'openai';
import type { ExchangeResult } from '#engine';
import { CONTEXT_OVERFLOW, fixFor, fieldsOf, listOf } from '#engine/protocol';
import { serverAt } from '#routing';
import type { ProbeClient } from '#replay';
import { troubleOf } from './listing.js';
import type { Outcome } from './report.js';
import { verdictOn } from './verdict.js';

const LARGE_LIMIT = 1024;
/** An application might set this for a short answer, and a thinking model spends it before it begins one. */
const SMALL_LIMIT = 100;
/** This is well over the 4,096 tokens that Ollama keeps by default. */
const LONG_PROMPT_WORDS = 6000;

const QUESTION = 'What is the capital of Norway?';
const WEATHER_TOOL: OpenAI.ChatCompletionFunctionTool = {
  type: 'function',
  function: {
    name: 'get_weather',
    description: 'The weather in a city now.',
    parameters: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
  },
};

const OTHER_USES: Record<string, Parameters<ProbeClient['ask']>[0]> = {
  embeddings: (openai, model) => openai.embeddings.create({ model, input: QUESTION, encoding_format: 'float' }),
  rerank: (openai, model) =>
    openai.post('/rerank', { body: { model, query: QUESTION, documents: ['Oslo', 'Bergen'] } }),
};

type ChatFields = Partial<Pick<OpenAI.ChatCompletionCreateParams, 'max_tokens' | 'response_format' | 'tools'>>;

function chat(client: ProbeClient, content: string, fields?: ChatFields, stream = false): Promise<ExchangeResult> {
  return client.ask((openai, model) => {
    const body = { model, messages: [{ role: 'user' as const, content }], max_tokens: LARGE_LIMIT, ...fields };
    return stream ? openai.chat.completions.stream(body).done() : openai.chat.completions.create(body);
  });
}

/** Whether the server refused the request itself, as it does a route or a field that it lacks. */
function wasRejected({ summary }: ExchangeResult): boolean {
  const end = summary.attempts.at(-1)?.end;
  if (end?.kind !== 'refused') return false;
  const { status, message } = end.error;
  // LocalAI answers 500 to everything, so only its words tell a missing feature from a crash.
  return status === 500 ? /not supported|unimplemented|not implemented/i.test(message) : status !== 429 && status < 502;
}

/** Shows reasoning that comes back as the answer. `servesChat` says whether the other probes are worth making. */
export async function probeAnswer(client: ProbeClient): Promise<Outcome & { servesChat: boolean }> {
  const result = await chat(client, QUESTION);
  const servesChat = result.summary.attempts.at(-1)?.end.kind === 'replied';
  // An embedding model is not listed as one. It shows only in that it refuses to chat.
  for (const [use, call] of wasRejected(result) ? Object.entries(OTHER_USES) : []) {
    const other = await client.ask(call);
    const isServed = !other.error || other.error.code === 'invalid_embedding';
    if (isServed) return { ...verdictOn(other, client.served, `serves ${use}, and not chat`), servesChat };
  }
  return { ...verdictOn(result, client.served, 'an answer, with no reasoning in it'), servesChat };
}

/** Shows thinking that spends the whole token limit. */
export async function probeTokenLimit(client: ProbeClient): Promise<Outcome> {
  const question = 'How many weekdays were there in February 2024? Answer with the number alone.';
  const result = await chat(client, question, { max_tokens: SMALL_LIMIT });
  return verdictOn(result, client.served, `an answer within ${SMALL_LIMIT} tokens`);
}

/** Shows a server that does not enforce a schema. */
export async function probeJson(client: ProbeClient): Promise<Outcome> {
  const schema = { type: 'object', properties: { answer: { type: 'string' } }, required: ['answer'] };
  const format = { type: 'json_schema', json_schema: { name: 'reply', schema } } as const;
  // The prompt does not name the key, so that only a grammar gets it right.
  const result = await chat(client, `${QUESTION} Answer in JSON.`, { response_format: format });
  if (wasRejected(result)) return { status: 'skipped', detail: 'the server takes no schema' };
  return verdictOn(result, client.served, 'JSON that fits its schema');
}

/** Shows a server that silently cuts a prompt to fit its context. */
export async function probeLongPrompt(client: ProbeClient): Promise<Outcome> {
  const result = await chat(client, `${'Skip over these words. '.repeat(LONG_PROMPT_WORDS / 4)}${QUESTION}`);
  if (wasRejected(result) && result.error?.code === CONTEXT_OVERFLOW)
    return { status: 'ok', detail: 'refuses a prompt that does not fit' };
  return verdictOn(result, client.served, `reads all of ${LONG_PROMPT_WORDS} words`);
}

/** Shows a lost call, and a marker left beside one. Servers parse streams and non-streaming replies with different code. */
export async function probeToolCall(client: ProbeClient, stream: boolean): Promise<Outcome> {
  const { served } = client;
  const result = await chat(
    client,
    'What is the weather in Oslo now? Use the tool.',
    { tools: [WEATHER_TOOL] },
    stream,
  );
  const outcome = verdictOn(result, served, 'a well-formed call');
  const last = result.summary.attempts.at(-1);
  // The same server has answered without tools, so they are what it refuses.
  const cure = fixFor('tool_call_in_text', served.backend.adapter);
  if (last?.status === 400) return { ...outcome, faults: outcome.faults?.map((fault) => ({ ...fault, cure })) };
  const hasCall = last?.verdicts.some(({ ending }) => ending.reason === 'tool_calls');
  if (hasCall || (outcome.status !== 'ok' && outcome.status !== 'mended')) return outcome;

  const detail = 'the model answered without a call, so this shows nothing';
  const wasRewritten = served.rewrites.rulesFor(served.transport).some(({ name }) => result.fixes.has(name));
  if (!wasRewritten) return { status: 'skipped', detail };
  const meanwhile = 'Sends the tools in a way that the server takes, and reads calls from the text.';
  return {
    status: 'warning',
    detail: 'the server refuses tools, and the model made no call',
    faults: [{ cure, meanwhile }],
  };
}

/** LocalAI 4.3 answers a dropped input with one message whose text is empty. */
function hasOutput(item: unknown): boolean {
  const { type, content } = fieldsOf(item);
  return type !== 'message' || listOf(content).some((part) => fieldsOf(part)['text'] !== '');
}

/** Shows a Responses route that drops a string input. The engine never sends one, so the server is asked directly. */
export async function probeResponses(client: ProbeClient): Promise<Outcome> {
  const { name, backend, transport } = client.served;
  const { settings } = client.deployment;
  const request = { model: name, input: QUESTION, max_output_tokens: SMALL_LIMIT, store: false };
  const direct = await serverAt(settings, client.timeout)
    .post(`${settings.url}/responses`, request)
    .then(
      ({ output, usage }) => ({ isDropped: !listOf(output).some(hasOutput) && !fieldsOf(usage)['input_tokens'] }),
      troubleOf,
    );
  const usesRoute = transport === 'responses';
  if ('problem' in direct && !usesRoute) {
    return { status: 'ok', detail: `${direct.problem}; Telltale does not need this route` };
  }
  const isDropped = 'isDropped' in direct && direct.isDropped;
  const ifClean = 'a string input reaches the model';
  if (!isDropped && !usesRoute) return { status: 'ok', detail: ifClean };

  const result = await client.ask((openai, model) =>
    openai.responses.create({ ...request, model, max_output_tokens: LARGE_LIMIT }),
  );
  if (result.error || !isDropped) return verdictOn(result, client.served, ifClean);
  const kind = 'empty_prompt';
  const meanwhile = usesRoute ? 'Sends the input as typed items.' : 'Serves Responses clients without this route.';
  return { status: 'mended', detail: kind, faults: [{ kind, cure: fixFor(kind, backend.adapter), meanwhile }] };
}
