import { Controller, Get } from '@nestjs/common';
import type { Principal } from '#access';
import type { Fields } from '#core';
import { Pipeline } from '#pipeline';
import { Admitted, Requires, versioned } from '../http/route.js';
import { groupInfoOf, infoOf } from './views.js';

@Controller()
export class ModelInfoController {
  constructor(private readonly pipeline: Pipeline) {}

  @Get(versioned('model/info'))
  @Requires('key')
  deployments(@Admitted() principal: Principal): { data: Fields[] } {
    return { data: this.pipeline.catalog.modelsFor(principal).flatMap(({ deployments }) => deployments.map(infoOf)) };
  }

  @Get('model_group/info')
  @Requires('key')
  groups(@Admitted() principal: Principal): { data: Fields[] } {
    return { data: this.pipeline.catalog.modelsFor(principal).map(groupInfoOf) };
  }
}
