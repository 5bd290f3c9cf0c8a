import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { ask, gist, read } from '../support/ask.js';
import type { GatewayClient } from '../support/client.js';
import { deploy, gatewayFor, held } from '../support/gateway.js';

const start = async (server: object) => gatewayFor([(await deploy('a')).deployment], {}, { server });

/** Writes this much, and gives all that comes back until the gateway closes the connection. */
function sendRaw({ origin }: GatewayClient, bytes: string): Promise<string> {
  const socket = connect(Number(new URL(origin).port), '127.0.0.1');
  socket.write(bytes);
  return text(socket);
}

const HEAD = 'POST /v1/chat/completions HTTP/1.1\r\nhost: gateway\r\n';
const BODY = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] });

describe('the limits of `server`', () => {
  it('max_body_bytes: holds to the byte, whether or not a length is declared', async () => {
    const gateway = await start({ max_body_bytes: 1000 });
    const declared = (size: number) => gateway.post('/v1/chat/completions', BODY.padEnd(size)).then(read);
    const chunked = (size: number) =>
      fetch(`${gateway.url}/chat/completions`, {
        method: 'POST',
        body: new Blob([BODY.padEnd(size)]).stream(),
        duplex: 'half',
      }).then(read);
    for (const post of [declared, chunked]) {
      expect(gist(await post(1000))).toBe('a');
      for (const size of [1001, 8_000_000])
        expect(await post(size)).toMatchObject({ status: 413, code: 'request_too_large' });
    }
  });

  it('max_json_depth: holds to the level', async () => {
    const gateway = await start({ max_json_depth: 8 });
    const nested = (depth: number) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
    expect(gist(await ask(gateway, { custom: nested(7) }))).toBe('a');
    expect((await ask(gateway, { custom: nested(8) })).status).toBe(400);
  });

  it('max_json_values: refuses a body of more, and names the limit', async () => {
    const gateway = await start({ max_json_values: 100 });
    expect(gist(await ask(gateway, { custom: Array(80).fill(',[{') }))).toBe('a');
    const refused = await gateway.post('/v1/chat/completions', { custom: Array(100).fill(0) });
    expect([refused.status, await refused.text()]).toEqual([400, expect.stringContaining('limit of 100 JSON values')]);
  });

  it.each([
    ['header_timeout', 'nothing', ''],
    ['header_timeout', 'half its headers', HEAD],
    ['request_timeout', 'half its body', `${HEAD}content-length: 100\r\n\r\n{`],
  ])('%s: gives a 408 to a client that sends %s', async (setting, _, bytes) => {
    const gateway = await start({ [setting]: '200ms' });
    expect(await sendRaw(gateway, bytes)).toMatch(/^HTTP\/1.1 408/);
  });

  it('request_timeout: does not cut a reply that takes longer', async () => {
    const { deployment } = await deploy('a', { content: 'a', delay: 2200 });
    const gateway = await gatewayFor([deployment], {}, { server: { request_timeout: '1s', idle_timeout: '500ms' } });
    expect(gist(await ask(gateway))).toBe('a');
  });

  it('idle_timeout: closes a connection that is not used', async () => {
    const gateway = await start({ idle_timeout: '100ms' });
    expect(await sendRaw(gateway, 'GET /healthz HTTP/1.1\r\nhost: gateway\r\n\r\n')).toMatch(/^HTTP\/1.1 200/);
  });

  it('max_in_flight: gives a 503 while it is reached, but not to probes', async () => {
    const slow = held({ content: 'a' });
    const a = await deploy('a', slow.model);
    const gateway = await gatewayFor([a.deployment], {}, { server: { max_in_flight: 2 } });
    const answers = [ask(gateway), ask(gateway)];
    await expect.poll(() => a.requests.length).toBe(2);
    expect(await ask(gateway)).toMatchObject({ status: 503, code: 'overloaded', headers: { 'retry-after': '1' } });
    expect((await fetch(`${gateway.origin}/readyz`)).status).toBe(200);
    slow.release();
    expect([...(await Promise.all(answers)), await ask(gateway)].map(gist)).toEqual(['a', 'a', 'a']);
  });

  it('max_in_flight: frees the places of a client that sent requests back to back, and left', async () => {
    const a = await deploy('a', [{ hang: true }, { hang: true }, { content: 'a' }]);
    const gateway = await gatewayFor([a.deployment], {}, { server: { max_in_flight: 3 } });
    const socket = connect(Number(new URL(gateway.origin).port), '127.0.0.1');
    socket.write(`${HEAD}content-length: ${BODY.length}\r\n\r\n${BODY}`.repeat(3));
    await expect.poll(() => gateway.metric('telltale_requests_total', { outcome: 'clean' })).toBe(1);
    socket.destroy();
    await expect.poll(() => gateway.metric('telltale_requests_in_flight')).toBe(0);

    const slow = held({ content: 'a' });
    a.models['m'] = slow.model;
    const answers = [ask(gateway), ask(gateway), ask(gateway)];
    await expect.poll(() => a.requests.length).toBe(6);
    slow.release();
    expect((await Promise.all(answers)).map(gist)).toEqual(['a', 'a', 'a']);
  });
});
