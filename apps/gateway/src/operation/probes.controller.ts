import { Controller, Get, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Metrics } from '#telemetry';
import { Open } from '../http/route.js';
import { Traffic } from '../http/traffic.js';

@Controller()
export class ProbesController {
  constructor(
    private readonly traffic: Traffic,
    private readonly metrics: Metrics,
  ) {}

  @Get('healthz')
  @Open()
  alive(): { status: string } {
    return { status: 'ok' };
  }

  /** It says nothing of the backends: a gateway that can name the one that is down is of more use than none. */
  @Get('readyz')
  @Open()
  ready(@Res({ passthrough: true }) reply: FastifyReply): { status: string } {
    if (!this.traffic.isDraining) return { status: 'ok' };
    reply.status(503);
    return { status: 'draining' };
  }

  @Get('metrics')
  @Open()
  scrape(@Res({ passthrough: true }) reply: FastifyReply): Promise<string> {
    reply.type(this.metrics.contentType);
    return this.metrics.text();
  }
}
