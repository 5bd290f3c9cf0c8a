import { Module } from '@nestjs/common';
import { HttpModule } from '../http/http.module.js';
import { ProbesController } from './probes.controller.js';

/** The routes for operators and their tools. */
@Module({ imports: [HttpModule], controllers: [ProbesController] })
export class OperationModule {}
