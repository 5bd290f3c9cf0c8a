import type { IncomingMessage } from 'node:http';
import type { FastifyRequest } from 'fastify';
import readBytes from 'raw-body';
import { fieldsOf, GatewayError } from '#engine/protocol';
import { footprint, type Reservation } from './request-memory.js';

/** A chunked body has no length, so its reservation starts at this size and grows in steps. */
const SHORT_BODY_BYTES = 32 * 1024;
/** Later steps are used only while memory is spare, because many half-read bodies would block each other. */
const STEPS = [256, 1024, 4096, 16_384].map((kibibytes) => kibibytes * 1024);

/** Reserves memory for a body, and then reads it. */
export async function readBody({ raw: message, limits, memory }: FastifyRequest): Promise<Buffer> {
  const { max_body_bytes: limit } = limits;
  const { 'content-length': length, 'transfer-encoding': isChunked, 'content-encoding': encoding } = message.headers;
  if ((encoding ?? 'identity') !== 'identity') {
    throw new GatewayError(415, 'The request body is compressed. Send it uncompressed.', {
      code: 'unsupported_encoding',
    });
  }
  try {
    const expected = isChunked ? SHORT_BODY_BYTES : Number(length ?? 0);
    if (isChunked || expected <= limit) await memory.resize(footprint(expected));
    const bytes = readBytes(message, { limit, length });
    return await (isChunked ? Promise.race([bytes, reserveWhileReading(message, limit, memory)]) : bytes);
  } catch (error) {
    // The rest is read and dropped, or a client that is still sending would see a reset in place of the error.
    message.removeAllListeners('data').resume();
    if (error instanceof GatewayError) throw error;
    throw fieldsOf(error)['type'] === 'entity.too.large'
      ? new GatewayError(413, `The request body is over the limit of ${limit} bytes.`, { code: 'request_too_large' })
      : new GatewayError(400, 'The request body was cut off.', { code: 'invalid_json' });
  }
}

/** The promise never resolves. It rejects if the memory is refused. */
function reserveWhileReading(message: IncomingMessage, limit: number, memory: Reservation): Promise<never> {
  let [received, reserved] = [0, SHORT_BODY_BYTES];
  return new Promise((_, reject) => {
    message.on('data', ({ length }: Buffer) => {
      if ((received += length) <= reserved || received > limit || message.complete) return;
      const step = STEPS.find((bytes) => bytes >= received) ?? limit;
      reserved = Math.min(limit, step === STEPS[0] || memory.hasSpare(footprint(step)) ? step : limit);
      // The bytes received so far are not parsed yet, so they need only their own size.
      void memory.resize(Math.min(memory.bytes, footprint(0) + received));
      const waiting = memory.resize(footprint(reserved));
      if (!waiting) return;
      message.pause();
      waiting.then(() => message.resume(), reject);
    });
  });
}
