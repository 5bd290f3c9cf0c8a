import type { IncomingMessage } from 'node:http';
import { createParamDecorator, type ExecutionContext, Injectable, type PipeTransform } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import readBytes from 'raw-body';
import { parseBody, type ParsedBody } from '#apis';
import { fieldsOf, GatewayError } from '#core';
import { LiveConfig } from '../runtime/live-config.js';

/** Reads a body as JSON, whatever its content type says, since `curl -d` calls it a form. */
@Injectable()
class JsonBodyPipe implements PipeTransform<IncomingMessage, Promise<ParsedBody>> {
  constructor(private readonly config: LiveConfig) {}

  async transform(message: IncomingMessage): Promise<ParsedBody> {
    const { max_body_bytes: limit, max_json_depth: depth, max_json_values: values } = this.config.settings.server;
    const { 'content-length': length, 'content-encoding': encoding = 'identity' } = message.headers;
    if (encoding !== 'identity') {
      throw new GatewayError(415, 'The request body is compressed. Send it as it is.', {
        code: 'unsupported_encoding',
      });
    }
    const bytes = await readBytes(message, { limit, length }).catch((error: unknown) => {
      // The rest is read and dropped, or a client that is still sending would see a reset in place of the error.
      message.resume();
      throw fieldsOf(error)['type'] === 'entity.too.large'
        ? new GatewayError(413, `The request body is over the limit of ${limit} bytes.`, { code: 'request_too_large' })
        : new GatewayError(400, 'The request body was cut off.', { code: 'invalid_json' });
    });
    return parseBody(bytes, { depth, values });
  }
}

const UnreadBody = createParamDecorator(
  (_: unknown, context: ExecutionContext): IncomingMessage => context.switchToHttp().getRequest<FastifyRequest>().raw,
);

/** The body, as a JSON object. A pipe reads it, and pipes run after guards: a stranger's body is never parsed. */
export const JsonBody = (): ParameterDecorator => UnreadBody(JsonBodyPipe);
