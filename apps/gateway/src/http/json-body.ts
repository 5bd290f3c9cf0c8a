import {
  type CallHandler,
  createParamDecorator,
  type ExecutionContext,
  Injectable,
  type NestInterceptor,
} from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import type { Observable } from 'rxjs';
import { parseBody, type ParsedBody } from '#apis';
import { readBody } from './read-body.js';
import { footprint } from './request-memory.js';

/** Reads a body as JSON, whatever its content type says, because `curl -d` labels it as a form. */
async function readJsonBody(request: FastifyRequest): Promise<ParsedBody> {
  const { max_json_depth: depth, max_json_values: values } = request.limits;
  const bytes = await readBody(request);
  return parseBody(bytes, { depth, values }, (count) => request.memory.resize(footprint(bytes.length, count)));
}

/** Reads the body for `@Body()`. Interceptors run after guards and before pipes. */
@Injectable()
export class JsonBodyInterceptor implements NestInterceptor {
  async intercept(context: ExecutionContext, next: CallHandler): Promise<Observable<unknown>> {
    const request = context.switchToHttp().getRequest<FastifyRequest>();
    request.body = (await readJsonBody(request)).fields;
    return next.handle();
  }
}

/** The body, as a JSON object. Parameters are read after guards, so an unauthenticated body is never parsed. */
export const JsonBody = createParamDecorator((_: unknown, context: ExecutionContext) =>
  readJsonBody(context.getArgByIndex(0)),
);
