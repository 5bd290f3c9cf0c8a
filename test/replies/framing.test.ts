import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { Client } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { setUp } from '../support/gateway.js';
import { messages } from '../support/samples.js';

const ANSWER = 'Tromsø lies north of Bodø → 😀 and is cold.';
const path = '/v1/chat/completions';
const body = JSON.stringify({ model: 'm', messages, stream: true });
const start = () => setUp({ models: { m: { content: ANSWER, pace: 2 } } });

/** Fails on anything that is not an event, such as the length of a chunk. */
const answerIn = (stream: string) =>
  stream
    .replace(/data: \[DONE\]\n\n$/, '')
    .split('\n\n')
    .filter(Boolean)
    .map((event) => JSON.parse(event.replace(/^data: /, '')).choices[0].delta.content ?? '')
    .join('');

test('a proxy that speaks HTTP/1.0, as nginx may, gets a stream without chunks', async () => {
  const { gateway } = await start();
  const socket = connect(Number(new URL(gateway.origin).port), '127.0.0.1');
  socket.write(`POST ${path} HTTP/1.0\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
  const [, stream] = (await text(socket)).split('\r\n\r\n');
  expect(answerIn(stream)).toBe(ANSWER);
});

test('streams that are pipelined on one connection do not mix', async () => {
  const { gateway } = await start();
  const client = new Client(gateway.origin, { pipelining: 3 });
  onTestFinished(() => client.destroy());
  const ask = async () => {
    const reply = await client.request({ method: 'POST', path, body, idempotent: true, blocking: false });
    return answerIn(await reply.body.text());
  };
  expect(await Promise.all([ask(), ask(), ask()])).toEqual([ANSWER, ANSWER, ANSWER]);
});
