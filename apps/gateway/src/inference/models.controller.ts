import { Controller, Get, Param } from '@nestjs/common';
import type { Model } from 'openai/resources/models';
import type { Principal } from '#access';
import { Pipeline } from '#pipeline';
import { Admitted, Requires, versioned } from '../http/route.js';

@Controller()
export class ModelsController {
  private readonly created = Math.floor(Date.now() / 1000);

  constructor(private readonly pipeline: Pipeline) {}

  @Get(versioned('models'))
  @Requires('key')
  list(@Admitted() principal: Principal): { object: 'list'; data: Model[] } {
    return { object: 'list', data: this.pipeline.catalog.namesFor(principal).map((name) => this.describe(name)) };
  }

  /** A name may hold slashes. */
  @Get(versioned('models/*'))
  @Requires('key')
  retrieve(@Param('*') name: string, @Admitted() principal: Principal): Model {
    this.pipeline.catalog.require(name, principal);
    return this.describe(name);
  }

  private describe(id: string): Model {
    return { id, object: 'model', created: this.created, owned_by: 'telltale' };
  }
}
