import type { IncomingMessage } from 'node:http';
import readBytes from 'raw-body';
import { fieldsOf, GatewayError } from '#core';
import { footprint } from './footprint.js';
import type { Claim } from './request-memory.js';

/** A body in chunks does not say how long it is. Past this length, room is made for the longest. */
const SHORT_BODY_BYTES = 32 * 1024;

/** Makes room for a body, and only then reads it. */
export async function readBody(message: IncomingMessage, limit: number, memory: Claim): Promise<Buffer> {
  const { 'content-length': length, 'transfer-encoding': isChunked } = message.headers;
  try {
    const expected = isChunked ? SHORT_BODY_BYTES : Number(length ?? 0);
    if (isChunked || expected <= limit) await memory.resize(footprint(expected));
    const bytes = readBytes(message, { limit, length });
    return await (isChunked ? Promise.race([bytes, makeRoomIfLong(message, limit, memory).then(() => bytes)]) : bytes);
  } catch (error) {
    // The rest is read and dropped, or a client that is still sending would see a reset in place of the error.
    message.removeAllListeners('data').resume();
    if (error instanceof GatewayError) throw error;
    throw fieldsOf(error)['type'] === 'entity.too.large'
      ? new GatewayError(413, `The request body is over the limit of ${limit} bytes.`, { code: 'request_too_large' })
      : new GatewayError(400, 'The request body was cut off.', { code: 'invalid_json' });
  }
}

async function makeRoomIfLong(message: IncomingMessage, limit: number, memory: Claim): Promise<void> {
  let received = 0;
  await new Promise<void>((resolve) => {
    message.on('data', function count({ length }: Buffer): void {
      if ((received += length) <= SHORT_BODY_BYTES || message.complete) return;
      message.off('data', count).pause();
      resolve();
    });
  });
  await memory.resize(footprint(limit));
  message.resume();
}
