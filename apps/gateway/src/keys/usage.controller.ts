import { Readable } from 'node:stream';
import { Controller, Get, Query, StreamableFile } from '@nestjs/common';
import { Access, type Principal } from '#access';
import type { Fields } from '#core';
import { Admitted, Requires } from '../http/route.js';

const FORMATS = {
  json: { type: 'application/json; charset=utf-8' },
  csv: { type: 'text/csv; charset=utf-8', disposition: 'attachment; filename="usage.csv"' },
};

@Controller('usage')
export class UsageController {
  constructor(private readonly access: Access) {}

  @Get()
  @Requires('key')
  async read(@Query() query: Fields, @Admitted() principal: Principal): Promise<StreamableFile> {
    const report = await this.access.usage(query, principal);
    return new StreamableFile(Readable.from(report.text(), { objectMode: false }), { ...FORMATS[report.query.format] });
  }
}
