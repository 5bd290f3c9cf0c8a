import { describe, expect, it } from 'vitest';
import { ask } from '../support/ask.js';
import type { GatewayClient } from '../support/client.js';
import { deploy, gatewayFor } from '../support/gateway.js';

const key = 'sk-master-0123456789';
const origin = 'https://chat.example.com';

async function start(cors_origins?: string[]) {
  return gatewayFor([(await deploy('a')).deployment], {}, { auth: { master_key: key }, server: { cors_origins } });
}

const preflight = ({ url }: GatewayClient) =>
  fetch(`${url}/chat/completions`, {
    method: 'OPTIONS',
    headers: { origin, 'access-control-request-method': 'POST', 'access-control-request-headers': 'authorization' },
  });

describe('CORS', () => {
  it.each([origin, '*'])('lets a page read replies, streams and refusals under %s', async (allowed) => {
    const gateway = await start([allowed]);
    const { status, headers } = await preflight(gateway);
    expect([status, Object.fromEntries(headers)]).toMatchObject([
      204,
      { 'access-control-allow-origin': origin, 'access-control-allow-headers': 'authorization' },
    ]);
    for (const question of [{ key }, { key, stream: true }, { key, model: 'unknown' }, {}]) {
      expect((await ask(gateway, { ...question, headers: { origin } })).headers).toMatchObject({
        'access-control-allow-origin': origin,
        'access-control-expose-headers': '*',
        vary: 'Origin',
      });
    }
  });

  it.each([[undefined], [['https://other.example.com']]])('allows a page nothing under %s', async (allowed) => {
    const gateway = await start(allowed);
    expect((await preflight(gateway)).headers.has('access-control-allow-origin')).toBe(false);
    expect((await ask(gateway, { key, headers: { origin } })).headers).not.toHaveProperty(
      'access-control-allow-origin',
    );
  });
});
