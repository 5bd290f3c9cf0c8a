import {
  applyDecorators,
  createParamDecorator,
  type ExecutionContext,
  HttpCode,
  Post,
  UseInterceptors,
} from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyRequest } from 'fastify';
import type { Principal, Requirement } from '#auth';
import type { Settings } from '#config';
import { type ApiName, GatewayError, type Reserve } from '#engine/protocol';
import { JsonBodyInterceptor } from './json-body.js';
import type { Reservation } from './request-memory.js';

/** A stored turn is read as text and then encoded again, so it needs more memory than a request body. */
const PER_STORED_BYTE = 10;

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Default: `master`, so that a route that says nothing is closed. */
    requires?: Requirement | 'nothing';
    /** The API whose error shape the route uses. */
    api?: ApiName;
  }
  interface FastifyRequest {
    /** These are set by the guard. */
    principal: Principal;
    limits: Settings['server'];
    memory: Reservation;
  }
}

export const Requires = (requires: Requirement, api?: ApiName): MethodDecorator => RouteConfig({ requires, api });

/** A POST that changes keys or teams. */
export const AdminPost = (path: string): MethodDecorator =>
  applyDecorators(Post(path), HttpCode(200), Requires('master'), UseInterceptors(JsonBodyInterceptor));

/** A route that anyone may call, even while the gateway is full or stopping. */
export const Open = (): MethodDecorator => RouteConfig({ requires: 'nothing' });

/** The caller's principal. */
export const Admitted = createParamDecorator(
  (_: unknown, context: ExecutionContext): Principal => context.switchToHttp().getRequest<FastifyRequest>().principal,
);

/** Lets a request reserve memory for what it reads from the store. */
export function reserveFor({ memory }: FastifyRequest): Reserve {
  return (bytes) => {
    const needed = memory.bytes + bytes * PER_STORED_BYTE;
    if (bytes === 0 || needed <= memory.limit) return memory.resize(needed);
    const message =
      "The stored turns that this request names need more memory than the gateway's server.max_request_memory.";
    throw new GatewayError(413, message, { code: 'request_too_large' });
  };
}

/** A path with and without `/v1`, since clients differ on whether it belongs to the base URL. */
export function versioned(path: string): string[] {
  return [`v1/${path}`, path];
}
