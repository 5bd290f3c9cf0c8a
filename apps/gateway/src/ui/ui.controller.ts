import { readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { Controller, Get, Header, NotFoundException, Param, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { type Model, Pipeline } from '#pipeline';
import { Open, Requires } from '../http/route.js';
import { VERSION } from '../version.js';
import type { DeploymentRow, Snapshot } from './page/snapshot.js';
import { BUCKET_SECONDS, RecentActivity } from './recent-activity.js';

const TYPES = new Map([
  ['index.html', 'text/html'],
  ['style.css', 'text/css'],
  ...['main', 'chart', 'dom', 'tables'].map((name) => [`${name}.js`, 'text/javascript'] as const),
]);

const HEADERS = {
  'content-security-policy': "default-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'",
  'cache-control': 'no-cache',
};

/** The page's own files hold no data, and are open. What it shows needs the master key. */
@Controller('ui')
export class UiController {
  constructor(
    private readonly pipeline: Pipeline,
    private readonly recent: RecentActivity,
  ) {}

  /** The page's links are relative, so that it works under a proxy's prefix, and so its address must not end in `/`. */
  @Get()
  @Open()
  async page(@Res() reply: FastifyReply): Promise<void> {
    await (reply.request.url.endsWith('/') ? reply.redirect('../ui', 302) : this.file('index.html', reply));
  }

  @Get('state')
  @Requires('operator')
  @Header('cache-control', 'no-store')
  state(): Snapshot {
    return {
      replica: hostname(),
      version: VERSION,
      bucketSeconds: BUCKET_SECONDS,
      buckets: this.recent.buckets(),
      deployments: this.pipeline.catalog.models.flatMap(deploymentRows),
      findings: this.recent.findings(),
    };
  }

  @Get(':file')
  @Open()
  async file(@Param('file') name: string, @Res() reply: FastifyReply): Promise<void> {
    const type = TYPES.get(name);
    if (!type) throw new NotFoundException();
    const bytes = await readFile(new URL(`page/${name}`, import.meta.url));
    await reply.headers(HEADERS).type(`${type}; charset=utf-8`).send(bytes);
  }
}

function deploymentRows({ settings, deployments, pool }: Model): DeploymentRow[] {
  return pool.status().deployments.map((load, at) => ({
    ...load,
    model: settings.name,
    adapter: deployments[at]?.adapter.name ?? '',
  }));
}
