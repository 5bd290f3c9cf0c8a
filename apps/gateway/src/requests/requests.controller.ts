import { Controller, Delete, Get, Header, Param, Query, StreamableFile } from '@nestjs/common';
import type { Fields } from '#core';
import type { Entry, Page } from '#records';
import { Requires } from '../http/route.js';
import { RequestHistory } from './request-history.js';

const NoStore = (): MethodDecorator => Header('cache-control', 'no-store');

@Controller('requests')
export class RequestsController {
  constructor(private readonly history: RequestHistory) {}

  @Get()
  @Requires('operator')
  @NoStore()
  list(@Query() query: Fields): Promise<Page> {
    return this.history.records.list(query);
  }

  @Get(':id')
  @Requires('operator')
  @NoStore()
  async read(@Param('id') id: string): Promise<Entry & { captured: boolean }> {
    const entry = await this.history.records.find(id);
    return { ...entry, captured: await this.history.isCaptured(entry) };
  }

  @Get(':id/capture')
  @Requires('operator')
  @NoStore()
  async capture(@Param('id') id: string): Promise<StreamableFile> {
    const text = await this.history.captures.read(await this.history.captureId(id));
    return new StreamableFile(Buffer.from(text), { type: 'application/json; charset=utf-8' });
  }

  @Delete(':id/capture')
  @Requires('operator')
  async deleteCapture(@Param('id') given: string): Promise<{ id: string; deleted: true }> {
    const id = await this.history.captureId(given);
    await this.history.captures.delete(id);
    return { id, deleted: true };
  }
}
