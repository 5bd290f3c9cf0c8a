import { expect, test } from 'vitest';
import { setUp } from '../support/gateway.js';

const THEIRS = '7f9c2ba4-e88f-427d-9a3e-5c1d0b6f8e21';
const question = { model: 'qwen3', messages: [{ role: 'user', content: 'Hi.' }] };

async function send(id: string, body: unknown = question, deployment?: object) {
  const { gateway, simulator } = await setUp({ models: { qwen3: [{}, { content: 'Hello.' }] }, deployment });
  const response = await gateway.post('/v1/chat/completions', body, { headers: { 'x-request-id': id } });
  await response.text();
  const ours = response.headers.get('x-request-id');
  await expect.poll(() => gateway.logs.at(-1)).toMatchObject({ msg: 'request' });
  const lines = gateway.logs.filter((line) => line['request_id'] === ours);
  return { ours, lines, atBackend: simulator.requests.map(({ headers }) => headers['x-request-id']) };
}

test("the log has the client's id beside ours, and every attempt carries ours", async () => {
  const { ours, lines, atBackend } = await send(THEIRS);

  expect(ours).toMatch(/^\w{32}$/);
  expect(atBackend).toEqual([ours, ours]);
  expect(lines).toMatchObject(['finding', 'request'].map((msg) => ({ msg, client_request_id: THEIRS })));
});

test('a request that is turned away keeps its id too', async () => {
  expect((await send(THEIRS, '{')).lines).toMatchObject([{ status: 400, client_request_id: THEIRS }]);
});

test.each(['my diagnosis 1', 'diagnosis', '1"}{"level":"error', '1'.repeat(129), 'sk-0123456789abcdef'])(
  'what is no id stays out of the log: %s',
  async (id) => {
    expect((await send(id)).lines.map((line) => line['client_request_id'])).toEqual([undefined, undefined]);
  },
);

test("a deployment's own header wins", async () => {
  expect((await send(THEIRS, question, { headers: { 'X-Request-Id': 'fixed' } })).atBackend).toEqual([
    'fixed',
    'fixed',
  ]);
});
