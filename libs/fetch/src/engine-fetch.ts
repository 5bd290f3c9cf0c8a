import { randomUUID } from 'node:crypto';
import { chatApi, completionsApi, embeddingsApi, messagesApi, parseBody, rerankApi, ResponsesApi } from '#apis';
import {
  Cancellation,
  ClientResponse,
  type ExchangeResult,
  onFailureIn,
  ReasoningMemory,
  type ReasoningStore,
  type Router,
  runExchange,
} from '#engine';
import { type ApiName, type ClientApi, GatewayError, messageOf, type RequestBody } from '#engine/protocol';
import { memoryStorage } from './memory-storage.js';
import { StreamClient } from './stream-client.js';

/** The caller is the application itself, so only what would overflow the stack is refused. */
const JSON_LIMITS = { depth: 512, values: Infinity };
const ROUTE_AT_END = /\/(chat\/completions|responses|messages|completions|embeddings|rerank)\/?$/;

/** An inference request that an SDK has made, decoded. */
export interface Call {
  api: ApiName;
  body: RequestBody;
  /** The request's URL without its route and query, such as `http://gpu:8000/v1`. */
  baseUrl: string;
  request: Request;
  init: RequestInit | undefined;
  cancellation: Cancellation;
}

export interface EngineFetchOptions {
  keepsReasoning?: boolean;
  routerFor(call: Call): Router;
  /** Called before the reply ends. If it throws, the request fails with that error. */
  onResult(result: ExchangeResult, call: Call): void;
  /** Takes every request that is not for inference, such as a model list. */
  fetch: typeof fetch;
}

/** A `fetch` that answers inference requests through the engine, as a gateway would. */
export function engineFetch(options: EngineFetchOptions): typeof fetch {
  const { documents } = memoryStorage();
  const reasoning: ReasoningStore = {
    put: (id, text) => documents.put(id, Buffer.from(text), 0),
    get: (ids) => documents.get(ids),
  };
  const apis: Partial<Record<string, ClientApi>> = {
    'chat/completions': chatApi,
    responses: new ResponsesApi({ storage: memoryStorage() }),
    messages: messagesApi,
    completions: completionsApi,
    embeddings: embeddingsApi,
    rerank: rerankApi,
  };
  return async (input, init) => {
    const given = input instanceof Request ? input : undefined;
    const { origin, pathname } = new URL(given?.url ?? (input as string | URL));
    const route = ROUTE_AT_END.exec(pathname);
    // OpenAI's API also has a route `/threads/{id}/messages`.
    const api = pathname.includes('/threads/') ? undefined : apis[route?.[1] ?? ''];
    if (!route || !api || (init?.method ?? given?.method)?.toUpperCase() !== 'POST') return options.fetch(input, init);

    const request = new Request(input, init);
    const client = new StreamClient(init?.signal ?? given?.signal);
    const cancellation = new Cancellation();
    cancellation.watch(client);
    const call = { api: api.name, baseUrl: origin + pathname.slice(0, route.index), request, init, cancellation };
    serve(api, call, client, reasoning, options).catch((error: unknown) => {
      if (error instanceof GatewayError) new ClientResponse(client, api).sendError(error);
      else client.abort(error);
    });
    return client.response;
  };
}

async function serve(
  api: ClientApi,
  given: Omit<Call, 'body'>,
  client: StreamClient,
  reasoning: ReasoningStore,
  options: EngineFetchOptions,
): Promise<void> {
  const { cancellation } = given;
  const headers = Object.fromEntries(given.request.headers);
  const onFailure = onFailureIn(headers);
  const { fields, originals } = await parseBody(Buffer.from(await given.request.arrayBuffer()), JSON_LIMITS);
  // One `fetch` may be shared by clients with different keys, and each must see only its own responses and reasoning.
  const callerId = callerOf(given.baseUrl, headers);
  const request = await api.decode(fields, { requestId: randomUUID().replaceAll('-', ''), callerId, headers });
  const call = { ...given, body: request.body };
  const router = options.routerFor(call);
  const memory =
    options.keepsReasoning === false ? undefined : new ReasoningMemory(reasoning, `${callerId} ${request.body.model}`);
  const result = await runExchange({
    request,
    api,
    originals,
    client,
    router,
    cancellation,
    onFailure,
    memory,
    onUnexpected,
  });
  try {
    options.onResult(result, call);
  } catch (error) {
    client.abort(error);
  }
  result.end();
}

/** Identifies a server and the key that is used for it, in whichever header the SDK sends that key. */
export function callerOf(baseUrl: string, headers: Record<string, string>): string {
  return JSON.stringify([baseUrl, headers['authorization'], headers['x-api-key'], headers['api-key']]);
}

function onUnexpected(error: unknown): GatewayError {
  return new GatewayError(500, `Telltale failed: ${messageOf(error)}`, { code: 'internal_error' });
}
