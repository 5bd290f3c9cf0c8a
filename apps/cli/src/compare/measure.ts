// Sends one deployment the conversations, and records what comes back. Nothing is judged here.
import type { OpenAI } from 'openai';
import { deploymentName } from '#config';
import type { AttemptResult } from '#engine';
import {
  applyRules,
  type ChatBody,
  CONTEXT_OVERFLOW,
  type Fields,
  fieldsOf,
  type FindingKind,
  listOf,
  omit,
  overlay,
  SetupError,
  textOf,
} from '#engine/protocol';
import { serverAt } from '#routing';
import { ProbeClient } from '#replay';
import { type Conversation, OPEN_PROMPTS } from './built-in.js';
import type { TokenChoice } from './statistics.js';
import type { Subject } from './subjects.js';

export interface Plan {
  /** One for each reply that is judged. */
  conversations: readonly Conversation[];
  /** The token limit of a conversation that sets none. */
  maxTokens: number;
  concurrency: number;
  /** For each request, in seconds. */
  timeout: number;
}

/** A server's reply, with nothing repaired. */
export interface ReplyMeasure {
  /** Its findings, its error, or what it lacks. A valid reply has none. */
  faults: string[];
  isError: boolean;
  /** The request offered tools and got a 400, as it does from vLLM with no tool parser. */
  refusesTools?: boolean;
  hasReasoning: boolean;
  firstTokenSeconds?: number;
  tokensPerSecond?: number;
}

export interface PromptMeasure {
  conversation: Conversation;
  rendered?: string;
  tokens?: number;
  /** The first token's logprobs at temperature 1, from two requests, so that the server's own noise is known. */
  logprobs?: [TokenChoice, TokenChoice];
}

export interface Measures {
  subject: { deployment: string; url: string; adapter: string; model: string; version?: string };
  replies: ReplyMeasure[];
  prompts: PromptMeasure[];
  /** For each open prompt, the tokens that were picked under the server's own sampling defaults. */
  samples: { prompt: PromptMeasure; tokens: TokenChoice[] }[];
}

interface Answer {
  attempt?: AttemptResult;
  error?: string;
  findings: FindingKind[];
  /** The choice of a non-streaming reply, or that of each chunk. */
  choices: Fields[];
}

const MAX_PROMPTS = 24;
const SAMPLE_TOKENS = 48;
const MAX_FAILURES_IN_A_ROW = 5;
/** Some providers allow no more than five. */
const LOGPROBS = { logprobs: true, top_logprobs: 5 };
/** These do not make the reply itself wrong. */
const HARMLESS: readonly FindingKind[] = ['usage_missing', 'parameter_ignored'];

export function stepsOf(plan: Plan): number {
  return plan.conversations.length + OPEN_PROMPTS.length;
}

export async function measure(subject: Subject, plan: Plan, onStep: () => void): Promise<Measures> {
  const server = new ObservedServer(subject, plan.timeout);
  const { conversations, maxTokens, concurrency } = plan;
  try {
    const turns = await inParallel(conversations, concurrency, async (conversation, at) => {
      const reply = await measureReply(server, conversation, at, maxTokens);
      const isProbed = at < MAX_PROMPTS && conversations.indexOf(conversation) === at;
      const prompts = isProbed ? [await measurePrompt(server, conversation)] : [];
      onStep();
      return { reply, prompts };
    });
    const samples = await inParallel(OPEN_PROMPTS, concurrency, async (conversation, seed) => {
      const prompt = await measurePrompt(server, conversation);
      const request = { ...conversation.request, ...LOGPROBS, seed, max_tokens: Math.min(maxTokens, SAMPLE_TOKENS) };
      const tokens = prompt.logprobs ? tokensIn(await server.ask(request)) : [];
      onStep();
      return { prompt, tokens };
    });
    return {
      subject: await server.describe(),
      replies: turns.map(({ reply }) => reply),
      prompts: [...samples.map(({ prompt }) => prompt), ...turns.flatMap(({ prompts }) => prompts)],
      samples,
    };
  } finally {
    await server.client.close();
  }
}

async function measureReply(
  server: ObservedServer,
  { request, calls, says }: Conversation,
  at: number,
  maxTokens: number,
): Promise<ReplyMeasure> {
  // Servers parse streams with other code. With a period of five, every kind of conversation is sent both ways.
  const stream = at % 5 < 3;
  const { attempt, error, findings, choices } = await server.ask({
    ...omit(request, 'stream_options'),
    ...(request['max_completion_tokens'] == null && { max_tokens: request['max_tokens'] ?? maxTokens }),
    ...(stream && { stream_options: { include_usage: true } }),
    stream,
    seed: at,
  });
  if (error) {
    const refusesTools = error === 'HTTP 400' && listOf(request['tools']).length > 0;
    return { faults: [error], isError: true, refusesTools, hasReasoning: false };
  }

  const parts = choices.map((choice) => fieldsOf(choice['delta'] ?? choice['message']));
  const functions = parts
    .flatMap((part) => listOf(part['tool_calls']))
    .map((call) => fieldsOf(fieldsOf(call)['function']));
  const joined = (list: Fields[], key: string): string => list.map((fields) => textOf(fields[key])).join('');
  const said = joined(parts, 'content') + joined(functions, 'arguments');
  const faults: string[] = findings.filter((kind) => !HARMLESS.includes(kind));
  if (faults.length === 0 && calls && !joined(functions, 'name').includes(calls)) faults.push('expected_call_missing');
  if (faults.length === 0 && says && !said.includes(says)) faults.push('expected_text_missing');

  const firstTokenSeconds = stream ? attempt?.firstTokenSeconds : undefined;
  const laterTokens = (attempt?.usage?.completionTokens ?? 0) - 1;
  const laterSeconds = attempt && firstTokenSeconds ? attempt.seconds - firstTokenSeconds : 0;
  return {
    faults,
    isError: false,
    hasReasoning: parts.some((part) => part['reasoning'] || part['reasoning_content']),
    firstTokenSeconds,
    tokensPerSecond: laterTokens > 0 && laterSeconds > 0 ? laterTokens / laterSeconds : undefined,
  };
}

async function measurePrompt(server: ObservedServer, conversation: Conversation): Promise<PromptMeasure> {
  // A grammar would change the logprobs, and some servers refuse one that the limit cuts.
  const unconstrained = omit(conversation.request, 'response_format', 'tool_choice', 'max_completion_tokens');
  const plain = omit(unconstrained, 'stream', 'stream_options', 'logprobs', 'top_logprobs');
  const request = { ...plain, max_tokens: 1, temperature: 1, top_p: 1 };
  const first = await server.ask({ ...request, ...LOGPROBS });
  // If the first was refused, the server may only lack logprobs.
  const second = await server.ask(first.error ? request : { ...request, ...LOGPROBS });
  const [[one], [other]] = [tokensIn(first), tokensIn(second)];
  const hasFullCount = (await server.client.served.countsCachedTokens()) !== false;
  return {
    conversation,
    rendered: await server.render(plain),
    tokens: (hasFullCount && second.attempt?.usage?.promptTokens) || undefined,
    logprobs: one && other && [one, other],
  };
}

function tokensIn({ choices: [choice] }: Answer): TokenChoice[] {
  return listOf(fieldsOf(choice?.['logprobs'])['content'])
    .map(fieldsOf)
    .map((entry) => {
      // Servers write minus infinity as null, or as -9999.
      const possible = listOf(entry['top_logprobs'])
        .map(fieldsOf)
        .filter(({ logprob }) => typeof logprob === 'number' && logprob > -1000);
      // Several tokens can have one spelling, and the likeliest of them is kept.
      const top = possible.map(({ token, logprob }) => [textOf(token), Number(logprob)] as const);
      return { picked: textOf(entry['token']), top: new Map(top.sort((a, b) => a[1] - b[1])) };
    })
    .filter(({ top }) => top.size > 1);
}

/** A deployment in `observe` mode and with no retries, so that each reply is judged as the server wrote it. */
class ObservedServer {
  readonly client: ProbeClient;
  private failuresInARow = 0;

  constructor({ config, model, deployment, match }: Subject, timeout: number) {
    const changes: Partial<Subject['model']> = { mode: 'observe', retries: 0, max_attempts: 1 };
    this.client = new ProbeClient(config, { model: Object.assign({}, model, changes), deployment, match }, timeout);
  }

  async describe(): Promise<Measures['subject']> {
    const { deployment, served } = this.client;
    const { url, adapter } = deployment.settings;
    const version = await served.backend.version();
    return { deployment: deploymentName(deployment.settings), url, adapter, model: served.name, version };
  }

  /** Throws once the server has stopped answering, since its errors would then say nothing about its quality. */
  async ask(request: Fields): Promise<Answer> {
    const chunks: unknown[] = [];
    const { summary, error } = await this.client.ask(async (openai, model) => {
      const body = { ...omit(request, 'n'), model } as OpenAI.ChatCompletionCreateParams;
      const reply = await openai.chat.completions.create(body);
      if ('choices' in reply) chunks.push(reply);
      else for await (const chunk of reply) chunks.push(chunk);
    });
    const attempt = summary.attempts.at(-1);
    const status = attempt ? attempt.status : error?.status;
    const isDown = status === undefined || [401, 403, 404, 429, 502, 503, 504].includes(status);
    const isHttpError = status !== undefined && status !== 200 && error?.code !== CONTEXT_OVERFLOW;
    const cause = isHttpError ? `HTTP ${status}` : (error?.code ?? 'no reply');
    this.failuresInARow = isDown ? this.failuresInARow + 1 : 0;
    if (this.failuresInARow >= MAX_FAILURES_IN_A_ROW) {
      const { url } = this.client.deployment.settings;
      throw new SetupError(`${url} failed ${MAX_FAILURES_IN_A_ROW} requests in a row (${cause}). Try telltale doctor.`);
    }
    return {
      attempt,
      error: error && cause,
      findings: [...new Set(attempt && summary.findingsOf(attempt).map(({ kind }) => kind))],
      choices: chunks.map((chunk) => fieldsOf(listOf(fieldsOf(chunk)['choices'])[0])),
    };
  }

  /** The prompt that the server makes of a request. It is absent if the server cannot show it, or refuses the request. */
  async render(request: Fields): Promise<string | undefined> {
    const { served, deployment, timeout } = this.client;
    const { adapter, settings } = served.backend;
    const body = overlay(settings.extra_body, { ...request, model: served.name }) as ChatBody;
    try {
      const sent = omit(applyRules(body, adapter.rules ?? [], { family: served.family }), ...settings.drop_fields);
      return (await adapter.renderPrompt?.(sent, serverAt(deployment.settings, timeout))) || undefined;
    } catch {
      return undefined;
    }
  }
}

async function inParallel<Item, Result>(
  items: readonly Item[],
  concurrency: number,
  work: (item: Item, at: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const queue = items.entries();
  const worker = async (): Promise<void> => {
    for (const [at, item] of queue) results[at] = await work(item, at);
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, worker));
  return results;
}
