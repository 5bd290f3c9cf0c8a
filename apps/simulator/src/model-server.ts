import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer, json } from 'node:stream/consumers';
import type { Dialect, ErrorText } from './dialect.js';
import { builtInModels } from './models.js';
import { Prefill, type PrefillOptions } from './prefill.js';
import { chatMl, showPrompt, type Template } from './rendering.js';
import { type Route, ROUTES } from './routes/index.js';
import type { Body, Json, Model, Reply, Turn } from './script.js';
import { dialectOf, type ServerName } from './servers.js';
import { promptTokensOf } from './tokens.js';
import { type Received, Wire } from './wire.js';

export interface ServerOptions {
  /** Default: `openai`. */
  server?: ServerName;
  /** For `localai`: `4.3.2` (the default) or `4.9.0`. For `trtllm`: `1.2.1` (the default) or `main`. */
  version?: string;
  /** By served name. Default: the built-in models. */
  models?: Record<string, Model>;
  /** The bearer token that routes under `/v1` ask for. */
  apiKey?: string;
  /** When it is set, a longer prompt gets the server's own error, and so may a token limit. */
  contextLength?: number;
  /** Whether it was started with no tool parser. */
  lacksToolParser?: boolean;
  /** Behind the routes that show a rendered prompt. Default: a Qwen's, chosen by the model's name. */
  template?: Template;
  /** Whether a repeated probe's count leaves out the tokens that were cached. */
  omitsCachedTokens?: boolean;
  /** Gives it a prefix cache, and makes a reply wait until its prompt has been read. */
  prefill?: PrefillOptions;
  /** Whether a probe gets counts of zero, as from a LocalAI backend that does not count tokens. */
  countsNothing?: boolean;
  /** How many of the latest requests, and of probes, are kept. Default: 1,000. */
  keep?: number;
}

/** One simulated server, without its socket. */
export class ModelServer {
  /** The requests for a model's reply, refused ones included. */
  readonly requests: Received[] = [];
  /** Every other request: health, model lists, rendered prompts. */
  readonly probes: Received[] = [];
  /** Read at each request, so a test may add to it. */
  readonly models: Record<string, Model>;
  /** While it is false, every route answers 503. */
  healthy = true;

  private readonly dialect: Dialect;
  private lastProbe = '';
  private readonly prefill: Prefill | undefined;
  private readonly attempts = new Map<string, number>();

  constructor(private readonly options: ServerOptions) {
    this.dialect = dialectOf(options.server ?? 'openai', options.version);
    this.models = options.models ?? builtInModels();
    this.prefill = options.prefill && new Prefill(options.prefill);
  }

  async handle(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
    const received: Received = { path, headers: request.headers, body: {}, hungUp: false, sent: 0 };
    const wire = new Wire(response, received);
    try {
      if (request.method === 'POST') received.body = await readBody(request);
      await this.respond(wire, received);
    } catch (error) {
      // A template refuses a conversation by throwing a RangeError.
      const status = error instanceof SyntaxError || error instanceof RangeError ? 400 : 500;
      wire.answer(status, this.dialect.errorBody(status, String(error)));
    }
  }

  private async respond(wire: Wire, received: Received): Promise<void> {
    const { dialect, options } = this;
    const { path, headers, body } = received;
    const route = body['_debug_render_only'] && dialect.rendersBy === 'debug-flag' ? undefined : ROUTES.get(path);
    const isProbe = 'x-telltale-probe' in headers && path === '/v1/chat/completions';
    const log = route && !isProbe ? this.requests : this.probes;
    if (log.push(received) > (options.keep ?? 1000)) log.shift();

    const fail = (status: number, message: string): void => wire.answer(status, dialect.errorBody(status, message));
    if (!this.healthy) return fail(503, 'The server is not ready.');
    if (options.apiKey && path.startsWith('/v1/') && headers.authorization !== `Bearer ${options.apiKey}`) {
      return fail(401, 'Invalid API key.');
    }
    if (!route) {
      const page = this.page(path, body);
      return page === undefined ? fail(404, 'Not Found') : wire.answer(200, page);
    }

    const refusesTools = options.lacksToolParser && body.tools && body['tool_choice'] !== 'none';
    const refusal =
      route.needs in body
        ? (dialect.refusal?.(body, route.name) ??
          (refusesTools ? dialect.withoutToolParser?.(body['tool_choice']) : undefined))
        : `${route.needs}: Field required`;
    if (refusal) return wire.answer(400, dialect.refusalBody?.(refusal) ?? dialect.errorBody(400, refusal));
    const served = Object.keys(this.models);
    const name = served.find((each) => each === body.model) ?? (dialect.acceptsAnyModel ? served[0] : undefined);
    if (name === undefined) return fail(404, `The model \`${body.model}\` does not exist.`);
    return isProbe ? wire.answer(200, this.oneToken(body)) : this.generate(wire, route, name, body);
  }

  /** The reply to a probe, which reads only the size of its prompt. It is not an attempt, so a scripted model does not see it. */
  private oneToken(body: Body): Json {
    const prompt = this.template(body, !this.dialect.thinkingOff(body));
    const isCached = this.options.omitsCachedTokens && prompt === this.lastProbe;
    this.lastProbe = prompt;
    const counts = { prompt_tokens: isCached ? 1 : promptTokensOf(prompt), completion_tokens: 1 };
    const usage = this.options.countsNothing ? { prompt_tokens: 0, completion_tokens: 0 } : counts;
    return { choices: [{ index: 0, message: { role: 'assistant', content: 'A' }, finish_reason: 'length' }], usage };
  }

  private get template(): Template {
    return this.options.template ?? chatMl;
  }

  private page(path: string, body: Body): Json | string | undefined {
    const { dialect, options } = this;
    if (path !== '/v1/models') {
      return dialect.pages[path] ?? showPrompt(dialect, path, body, this.template);
    }
    const listing = dialect.listing(options.contextLength ?? 131_072);
    return { object: 'list', data: Object.keys(this.models).map((id) => ({ id, object: 'model', ...listing })) };
  }

  private async generate(wire: Wire, route: Route, name: string, sent: Body): Promise<void> {
    const { dialect } = this;
    const body: Body = Object.fromEntries(Object.entries(sent).filter(([key]) => !dialect.ignores?.includes(key)));
    if (route.name === 'chat') this.options.template?.(body, true);
    const conversation = await route.read(body, dialect);
    const overflow = this.overflow(conversation.prompt, body);
    const instead = overflow && dialect.overflowReply?.(overflow.message, body);
    if (overflow && !instead) return wire.answer(400, this.errorWith(overflow));

    const attempt = (this.attempts.get(name) ?? 0) + 1;
    this.attempts.set(name, attempt);
    const turn: Turn = { ...conversation, route: route.name, attempt, thinking: !dialect.thinkingOff(body) };
    // A model that is given no prompt has nothing to say.
    const said = !instead && turn.messages.length > 0 ? await replyOf(this.models[name] ?? {}, sent, turn) : {};
    const reply = instead ?? dialect.distort?.(said, sent, route.name) ?? said;

    const { cachedTokens, delay = 0 } = this.prefill?.read(turn.prompt) ?? {};
    if (delay || reply.delay) await wire.wait(delay + (reply.delay ?? 0));
    if (reply.hang) return;
    if (reply.error) {
      const { status, message = `Simulated HTTP ${status}.`, headers } = reply.error;
      return wire.answer(status, reply.error.body ?? dialect.errorBody(status, message), headers);
    }
    const exchange = { dialect, body, turn, reply, cachedTokens };
    await wire.play(exchange, route.write(exchange));
  }

  private overflow(prompt: string, body: Body): ErrorText | undefined {
    const tokens = promptTokensOf(prompt);
    const { contextLength = Infinity } = this.options;
    return tokens > contextLength
      ? this.dialect.overflow?.(tokens, contextLength)
      : this.dialect.overTokenLimit?.(body.max_completion_tokens ?? body.max_tokens ?? 0, tokens, contextLength);
  }

  private errorWith({ message, details }: ErrorText): Json {
    const error = this.dialect.errorBody(400, message);
    return details ? { error: { ...(error['error'] as Json), ...details } } : error;
  }
}

/** A form's repeated field becomes a list, and its file stays a `File`. */
async function readBody(request: IncomingMessage): Promise<Body> {
  const { 'content-type': type = '' } = request.headers;
  if (!type.startsWith('multipart/')) return { ...((await json(request)) as Body) };
  const form = await new Response(await buffer(request), { headers: { 'content-type': type } }).formData();
  const valueOf = (name: string): unknown => (form.getAll(name).length > 1 ? form.getAll(name) : form.get(name));
  return Object.fromEntries([...form.keys()].map((name) => [name, valueOf(name)]));
}

function replyOf(model: Model, body: Body, turn: Turn): Reply | Promise<Reply> {
  if (typeof model === 'function') return model(body, turn);
  return Array.isArray(model) ? (model[turn.attempt - 1] ?? model.at(-1) ?? {}) : model;
}
