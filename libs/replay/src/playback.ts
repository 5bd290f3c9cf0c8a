import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { CapturedAttempt } from '#engine/capture';

export interface Playback {
  url: string;
  close(): void;
}

/** Starts a mock server on loopback, which sends the recorded replies in order and unchanged. */
export async function playBack(attempts: readonly CapturedAttempt[]): Promise<Playback> {
  const left = [...attempts];
  const server = createServer((request, response) => {
    request.resume().on('end', () => {
      // Only an attempt carries an id. Probes have no recorded reply.
      if (request.headers['x-request-id']) play(left.shift(), response);
      else response.writeHead(404).end();
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}

function play(attempt: CapturedAttempt | undefined, response: ServerResponse): void {
  if (attempt?.status === undefined) return void response.destroy();
  response.writeHead(attempt.status).flushHeaders();
  if (!attempt.broken && !attempt.cut) return void response.end(attempt.reply);
  response.write(attempt.reply);
  response.socket?.end();
}
