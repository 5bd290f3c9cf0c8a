// The demo's requests end at once, so a scrape finds one under way only by luck. These never end, and so are never counted.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect } from 'vitest';
import type { GatewayClient } from '../../support/client.js';
import { eventually } from './processes.js';

const MEMORY_BYTES = 16 * 1024 * 1024;

/** The config of a gateway that `congest` can fill: little memory, and a model that takes one request and never answers. */
export async function narrowConfig(): Promise<object> {
  const server = createServer(({ method }, response) => {
    if (method !== 'POST') response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return {
    server: { max_request_memory: MEMORY_BYTES, memory_wait: '10m' },
    models: [{ name: 'stuck', queue: { timeout: '10m' }, deployments: [{ url, max_in_flight: 1 }] }],
  };
}

/** Leaves a request in flight, one queued and one waiting for memory, for as long as the gateway runs. */
export async function congest(gateway: GatewayClient, key: string): Promise<void> {
  const open = (headers = {}) =>
    request(`${gateway.url}/chat/completions`, {
      method: 'POST',
      headers: { authorization: `Bearer ${key}`, ...headers },
    }).on('error', () => {});
  const oneIn = (gauge: string) => eventually(async () => expect(await gateway.metric(gauge)).toBe(1));

  const chat = JSON.stringify({ model: 'stuck', messages: [{ role: 'user', content: 'Hello.' }] });
  open().end(chat);
  open().end(chat);
  await oneIn('telltale_queued_requests');
  // Room is made for a body before it is read.
  open({ 'content-length': MEMORY_BYTES }).flushHeaders();
  open({ 'content-length': MEMORY_BYTES }).flushHeaders();
  await oneIn('telltale_requests_waiting_for_memory');
}
