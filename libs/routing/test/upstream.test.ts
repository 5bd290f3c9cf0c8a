import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { Upstream } from '../src/upstream.js';

test('a paused reply can be resumed while another is being read', async () => {
  const server = createServer((_, response) => response.write('first ', () => response.end('second')));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const upstream = new Upstream();
  onTestFinished(async () => {
    await upstream.close();
    server.close();
  });
  const origin = `http://127.0.0.1:${server.address().port}`;
  const read = (onFirstData) =>
    new Promise((resolve, onError) => {
      const pieces = [];
      const transfer = upstream.post(
        { origin, path: '/', headers: {}, body: Buffer.from('{}'), connectTimeout: 5 },
        {
          onStart() {},
          onData: (bytes) => pieces.push(String(bytes)) === 1 && onFirstData(transfer),
          onEnd: () => resolve(pieces.join('')),
          onError,
        },
      );
    });

  const others = [];
  const paused = await read((transfer) => {
    transfer.pause();
    others.push(read(() => transfer.resume()));
  });

  expect([paused, ...(await Promise.all(others))]).toEqual(['first second', 'first second']);
});
