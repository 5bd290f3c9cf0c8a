import { applyDecorators, Controller, Get, HttpCode, Post, Query } from '@nestjs/common';
import { Access, type Pass } from '#access';
import type { Fields } from '#core';
import { JsonBody } from '../http/json-body.js';
import { Admitted, Requires } from '../http/route.js';

const Command = (path: string): MethodDecorator => applyDecorators(Post(path), HttpCode(200), Requires('master'));

/** Keys made at run time, in LiteLLM's shapes. */
@Controller('key')
export class KeysController {
  constructor(private readonly access: Access) {}

  @Command('generate')
  generate(@JsonBody() body: Fields): Promise<Fields> {
    return this.access.keys.generate(body);
  }

  @Get('info')
  @Requires('key')
  info(@Query() query: Fields, @Admitted() pass: Pass): Promise<Fields> {
    return this.access.keys.info(query, pass);
  }

  @Get('list')
  @Requires('master')
  list(@Query() query: Fields): Promise<Fields> {
    return this.access.keys.list(query);
  }

  @Command('update')
  update(@JsonBody() body: Fields): Promise<Fields> {
    return this.access.keys.update(body);
  }

  @Command('block')
  block(@JsonBody() body: Fields): Promise<Fields> {
    return this.access.keys.setBlocked(body, true);
  }

  @Command('unblock')
  unblock(@JsonBody() body: Fields): Promise<Fields> {
    return this.access.keys.setBlocked(body, false);
  }

  @Command('delete')
  delete(@JsonBody() body: Fields): Promise<Fields> {
    return this.access.keys.delete(body);
  }
}
