import { Controller, Get, Param } from '@nestjs/common';
import type { Model } from 'openai/resources/models';
import type { Principal } from '#access';
import { limitsOf, Pipeline } from '#pipeline';
import { Admitted, Requires, versioned } from '../http/route.js';

interface ListedModel extends Model {
  context_window?: number;
  max_output_tokens?: number;
}

@Controller()
export class ModelsController {
  private readonly created = Math.floor(Date.now() / 1000);

  constructor(private readonly pipeline: Pipeline) {}

  @Get(versioned('models'))
  @Requires('key')
  async list(@Admitted() principal: Principal): Promise<{ object: 'list'; data: ListedModel[] }> {
    const names = this.pipeline.catalog.namesFor(principal);
    return { object: 'list', data: await Promise.all(names.map((name) => this.retrieve(name, principal))) };
  }

  /** A name may hold slashes. */
  @Get(versioned('models/*'))
  @Requires('key')
  async retrieve(@Param('*') id: string, @Admitted() principal: Principal): Promise<ListedModel> {
    const { model, wild } = this.pipeline.catalog.require(id, principal);
    const { contextWindow, maxOutputTokens } = await limitsOf(model.deployments, wild);
    return {
      id,
      object: 'model',
      created: this.created,
      owned_by: 'telltale',
      context_window: contextWindow,
      max_output_tokens: maxOutputTokens,
    };
  }
}
