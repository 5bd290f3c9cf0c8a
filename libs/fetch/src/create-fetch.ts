// `telltale-gateway/fetch`: the engine for an application that has one server and wants no gateway.
import { LRUCache } from 'lru-cache';
import type { Adapter, Finding, FindingKind } from 'telltale-gateway/plugin';
import { Backend, BackendServer, DEFAULT_POLICY, ModelList, type Policy, type Router, type Slot } from '#engine';
import { BUILT_IN_ADAPTERS } from '#engine/backends/adapters';
import { Families } from '#engine/models/families';
import { FINDING_KINDS, omit } from '#engine/protocol';
import { type Call, callerOf, engineFetch } from './engine-fetch.js';
import { sendOver, sideCallOver } from './over-fetch.js';

export type { Finding, FindingKind };

export interface FetchOptions {
  /** The kind of server: the name of a built-in adapter, or an adapter of your own. The default is `openai`. */
  adapter?: string | Adapter;
  /** The model's family. By default it is guessed from the model's name, and from its template where the server shows that. */
  family?: string;
  /** The same as a model's `recovery` in the gateway's config. */
  recovery?: {
    attempts?: number;
    thinking_off?: 'auto' | 'always' | 'never';
    on_failure?: 'error' | 'pass';
    fail_on?: FindingKind[];
    resume?: boolean;
  };
  /** With `store: false`, the reasoning that comes with a call is not kept for the next request. */
  reasoning?: { store?: boolean };
  /** Called for each finding of a request, before its reply ends. */
  onFinding?: (finding: Finding, request: { model: string }) => void;
  /** Sends the requests to the server. The default is the global `fetch`. */
  fetch?: typeof fetch;
}

const MAX_SERVERS = 64;
const OPTIONS = ['adapter', 'family', 'recovery', 'reasoning', 'onFinding', 'fetch'];
const RECOVERY_CHECKS: Record<keyof Policy['recovery'], (value: unknown) => boolean> = {
  attempts: (value) => Number.isInteger(value) && Number(value) >= 0,
  thinking_off: (value) => value === 'auto' || value === 'always' || value === 'never',
  on_failure: (value) => value === 'error' || value === 'pass',
  fail_on: (value) => Array.isArray(value) && value.every((kind) => FINDING_KINDS.includes(kind as FindingKind)),
  resume: (value) => typeof value === 'boolean',
};
/** These describe the client's own request, and not the one that the engine sends in its place. */
const NOT_FORWARDED = /^(?:content-(?:length|type)|accept|host|anthropic-.*|x-api-key|x-telltale-.*)$/;

/**
 * Makes a `fetch` for an SDK, which checks, repairs and retries the replies of the server that the SDK calls.
 *
 * @example
 * const client = new OpenAI({ baseURL: 'http://gpu:8000/v1', fetch: createFetch({ adapter: 'vllm' }) });
 */
export function createFetch(options: FetchOptions = {}): typeof fetch {
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown) throw new TypeError(`There is no option "${unknown}". Known: ${OPTIONS.join(', ')}.`);
  const { family, onFinding, fetch: fetcher = (input, init) => fetch(input, init) } = options;
  const adapter = adapterOf(options.adapter);
  const policy = policyOf(options.recovery);
  const keepsReasoning = keepsReasoningBy(options.reasoning);
  const families = new Families();
  // This throws now if there is no such family.
  if (family !== undefined) families.get(family);
  const backends = new LRUCache<string, Backend>({ max: MAX_SERVERS });

  function backendFor(baseUrl: string, headers: Record<string, string>, init: RequestInit): Backend {
    const identity = callerOf(baseUrl, headers);
    const known = backends.get(identity);
    if (known) return known;
    const server = new BackendServer(baseUrl, headers, sideCallOver(fetcher, init));
    const backend = new Backend(
      {
        name: '*',
        served: '*',
        mode: 'repair',
        family,
        prompt_opens_reasoning: 'auto',
        extra_body: {},
        drop_fields: [],
      },
      { adapter, families, server, list: new ModelList(server) },
    );
    backends.set(identity, backend);
    return backend;
  }

  function routerFor({ api, body, baseUrl, request, init: given }: Call): Router {
    const headers = headersToForward(request.headers);
    // What is left are the client's options for its connections, such as a proxy.
    const init: RequestInit = omit({ ...given }, 'method', 'headers', 'body', 'signal');
    const query = api === 'messages' ? '' : new URL(request.url).search;
    const post = { ...init, headers: { ...headers, 'content-type': 'application/json' } };
    const send = sendOver(fetcher, (route) => baseUrl + route + query, post);
    return onlyServer({ served: backendFor(baseUrl, headers, init).served(body.model), send }, policy);
  }

  return engineFetch({
    routerFor,
    keepsReasoning,
    onResult: ({ summary }, { body: { model } }) =>
      summary.report()?.findings.forEach((one) => onFinding?.(one, { model })),
    fetch: fetcher,
  });
}

function onlyServer(slot: Slot, policy: Policy): Router {
  return {
    route: { policy, acquire: () => slot, hasUntried: () => false, canContinue: () => slot.served.canContinue },
    fallbacks: () => [],
    contextFallbacks: () => [],
    retryBudget: { isAvailable: () => true, take() {} },
  };
}

/** Anthropic's SDK sends its key as `x-api-key`, and the server's chat route takes it as a bearer token. */
function headersToForward(headers: Headers): Record<string, string> {
  const key = headers.get('x-api-key');
  const forwarded = [...headers].filter(([name]) => !NOT_FORWARDED.test(name));
  return { ...(key && { authorization: `Bearer ${key}`, 'x-api-key': key }), ...Object.fromEntries(forwarded) };
}

function adapterOf(given: FetchOptions['adapter'] = 'openai'): Adapter {
  const adapter = typeof given === 'string' ? BUILT_IN_ADAPTERS.find(({ name }) => name === given) : given;
  if (adapter) return adapter;
  const known = BUILT_IN_ADAPTERS.map(({ name }) => name).join(', ');
  throw new TypeError(`There is no adapter ${JSON.stringify(given)}. Known: ${known}.`);
}

function keepsReasoningBy(given: FetchOptions['reasoning'] = {}): boolean {
  const { store = true, ...others } = given;
  if (typeof given === 'object' && typeof store === 'boolean' && Object.keys(others).length === 0) return store;
  throw new TypeError(`reasoning cannot be ${JSON.stringify(given)}. To keep none, use { store: false }.`);
}

function policyOf(given: FetchOptions['recovery'] = {}): Policy {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [name, value] of entries) {
    const check = Object.entries(RECOVERY_CHECKS).find(([known]) => known === name)?.[1];
    const known = Object.keys(RECOVERY_CHECKS).join(', ');
    if (!check) throw new TypeError(`There is no option "recovery.${name}". Known: ${known}.`);
    if (!check(value)) throw new TypeError(`recovery.${name} cannot be ${JSON.stringify(value)}.`);
  }
  const recovery = { ...DEFAULT_POLICY.recovery, ...Object.fromEntries(entries) };
  return { ...DEFAULT_POLICY, recovery, max_attempts: Math.max(DEFAULT_POLICY.max_attempts, recovery.attempts + 1) };
}
