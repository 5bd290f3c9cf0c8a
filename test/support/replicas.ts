import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll } from 'vitest';
import { bearer } from './ask.js';
import type { GatewayClient } from './client.js';
import { TestGateway } from './gateway.js';
import { RedisServer } from './redis.js';
import { MASTER } from './samples.js';

/** Starts a Redis for the file. What it returns starts two gateways that share a part of it, or one with no Redis twice. */
export function useReplicas() {
  let server: RedisServer;
  beforeAll(async () => void (server = await RedisServer.start()));
  afterAll(() => server.stop());
  return async (settings: object, kind = 'Redis'): Promise<TestGateway[]> => {
    if (kind !== 'Redis') return Array(2).fill(await TestGateway.start(settings));
    const redis = { url: server.url, prefix: `${randomUUID()}:` };
    return Promise.all([0, 1].map(() => TestGateway.start({ redis, ...settings })));
  };
}

/** Calls a route, by default with the master key: a POST if there is a body. */
export async function call(gateway: GatewayClient, path: string, body?: object, key = MASTER) {
  const response = await fetch(gateway.origin + path, {
    headers: bearer(key),
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  });
  return { status: response.status, body: JSON.parse(await response.text()) };
}

export async function newKey(gateway: GatewayClient, settings: object = {}): Promise<string> {
  return (await call(gateway, '/key/generate', settings)).body.key;
}

/** It costs ten tokens. */
export const TEN_TOKENS = { content: 'Oslo.', usage: { prompt_tokens: 2, completion_tokens: 8 } };
