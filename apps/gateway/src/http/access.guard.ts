import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Access } from '#auth';
import { LiveConfig } from '../runtime/live-config.js';
import { RequestMemory } from './request-memory.js';
import { Traffic } from './traffic.js';

/** Guards every route that is not declared open. It runs before the body is read. */
@Injectable()
export class AccessGuard implements CanActivate {
  constructor(
    private readonly access: Access,
    private readonly traffic: Traffic,
    private readonly memory: RequestMemory,
    private readonly config: LiveConfig,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const [request, reply] = context.getArgs<[FastifyRequest, FastifyReply]>();
    const { requires = 'master' } = request.routeOptions.config;
    if (requires === 'nothing') return true;
    // An operator needs to see a gateway most when it is full.
    if (!['operator', 'captures', 'own'].includes(requires)) this.traffic.enter(reply);
    request.principal = await this.access.admit(request.headers, requires);
    if (requires === 'own' && !this.access.allows(request.principal, 'operator')) this.traffic.enter(reply);
    request.limits = this.config.settings.server;
    request.memory = this.memory.reserve(request.principal, reply.raw);
    reply.headers(request.principal.headers);
    return true;
  }
}
