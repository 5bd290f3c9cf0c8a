import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ask, gist } from '../support/ask.js';
import { deploy, gatewayFor } from '../support/gateway.js';

const TRACE = '0af7651916cd43dd8448eb211c80319c';
const PARENT = 'b7ad6b7169203331';
const traceparent = `00-${TRACE}-${PARENT}-01`;

/** An OTLP/HTTP collector. Its spans' attributes are flattened into an object. */
async function collector(status = 200) {
  const exports: { token: unknown; body: string }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      exports.push({ token: request.headers['x-token'], body });
      response.writeHead(status).end('{}');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const flatten = (key: string, value: unknown) => {
    if (key === 'attributes') return Object.fromEntries((value as Record<string, unknown>[]).map(Object.values));
    if (key === 'arrayValue') return Object.values(value as object)[0].flatMap(Object.values);
    return key === 'value' ? Object.values(value as object)[0] : value;
  };
  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1/traces`,
    exports,
    spans: () => exports.flatMap(({ body }) => JSON.parse(body, flatten).resourceSpans[0].scopeSpans[0].spans),
  };
}

describe('traces', () => {
  it("have a span for each attempt, with its findings, in the client's trace", async () => {
    const { endpoint, exports, spans } = await collector();
    const a = await deploy('a', [{}, { content: 'a', usage: { prompt_tokens: 7, completion_tokens: 3 } }]);
    const gateway = await gatewayFor([a.deployment], {}, { tracing: { endpoint, headers: { 'x-token': 'mine' } } });
    const { headers } = await ask(gateway, { headers: { traceparent } });
    await gateway.running.close();

    const [first, second, request] = spans();
    expect(request).toMatchObject({
      traceId: TRACE,
      parentSpanId: PARENT,
      attributes: { 'telltale.request_id': headers['x-request-id'], 'telltale.outcome': 'recovered' },
    });
    expect(first).toMatchObject({
      name: 'chat m',
      parentSpanId: request.spanId,
      status: { code: 2 },
      attributes: { 'error.type': 'unusable', 'telltale.findings': ['empty_reply'] },
      events: [{ attributes: { kind: 'empty_reply', action: 'retried' } }],
    });
    expect(second.attributes).toMatchObject({
      'gen_ai.operation.name': 'chat',
      'gen_ai.request.model': 'm',
      'gen_ai.response.finish_reasons': ['stop'],
      'gen_ai.usage.input_tokens': 7,
      'gen_ai.usage.output_tokens': 3,
    });
    expect(a.requests.map((received) => received.headers['traceparent'])).toEqual(
      [first, second].map(({ spanId }) => `00-${TRACE}-${spanId}-01`),
    );
    expect(exports[0].token).toBe('mine');
  });

  it('hold no private text', async () => {
    const { endpoint, exports, spans } = await collector();
    const a = await deploy('a', [
      { error: { status: 500, message: 'SECRET error' } },
      { reasoning: 'SECRET thought', calls: [{ name: 'SECRET_tool', arguments: { of: 'SECRET' } }] },
      { content: 'SECRET answer', finish: 'SECRET' },
    ]);
    const key = 'sk-SECRET-0123456789';
    const settings = { tracing: { endpoint }, auth: { master_key: key } };
    const gateway = await gatewayFor([{ ...a.deployment, api_key: 'SECRET-backend' }], {}, settings);
    const question = {
      key,
      prompt: 'SECRET prompt',
      user: 'SECRET',
      tools: [{ type: 'function', function: { name: 'f' } }],
    };
    for (const fields of [{}, { stream: true }, { model: 'SECRET' }]) await ask(gateway, { ...question, ...fields });
    await gateway.running.close();
    expect(spans()).toHaveLength(6);
    expect(JSON.stringify(exports)).not.toContain('SECRET');
  });

  it('follow sample_ratio, unless the client has decided', async () => {
    const { endpoint, spans } = await collector();
    const gateway = await gatewayFor([(await deploy('a')).deployment], {}, { tracing: { endpoint, sample_ratio: 0 } });
    await ask(gateway);
    await ask(gateway, { headers: { traceparent } });
    await gateway.running.close();
    expect(spans().map(({ traceId }) => traceId)).toEqual([TRACE, TRACE]);
  });

  it('that the collector refuses harm neither a request nor the shutdown', async () => {
    const { endpoint, exports } = await collector(500);
    const gateway = await gatewayFor([(await deploy('a')).deployment], {}, { tracing: { endpoint } });
    expect(gist(await ask(gateway))).toBe('a');
    await gateway.running.close();
    expect(exports).toHaveLength(1);
  });

  it('that are off still pass a well-formed traceparent on', async () => {
    const a = await deploy('a');
    const gateway = await gatewayFor([a.deployment]);
    for (const value of [traceparent, 'nonsense']) await ask(gateway, { headers: { traceparent: value } });
    expect(a.requests.map(({ headers }) => headers['traceparent'])).toEqual([traceparent, undefined]);
  });
});
