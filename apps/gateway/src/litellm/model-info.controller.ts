import { Controller, Get } from '@nestjs/common';
import type { Pass } from '#access';
import type { Fields } from '#core';
import { Pipeline } from '#pipeline';
import { Admitted, Requires, versioned } from '../http/route.js';
import { groupInfoOf, infoOf } from './views.js';

@Controller()
export class ModelInfoController {
  constructor(private readonly pipeline: Pipeline) {}

  @Get(versioned('model/info'))
  @Requires('key')
  deployments(@Admitted() pass: Pass): { data: Fields[] } {
    return { data: this.pipeline.catalog.modelsFor(pass).flatMap(({ deployments }) => deployments.map(infoOf)) };
  }

  @Get('model_group/info')
  @Requires('key')
  groups(@Admitted() pass: Pass): { data: Fields[] } {
    return { data: this.pipeline.catalog.modelsFor(pass).map(groupInfoOf) };
  }
}
