import { Module } from '@nestjs/common';
import { HttpModule } from '../http/http.module.js';
import { HealthController } from './health.controller.js';
import { ModelInfoController } from './model-info.controller.js';

/** The routes that probes and tools made for LiteLLM expect, in its shapes. */
@Module({ imports: [HttpModule], controllers: [HealthController, ModelInfoController] })
export class LiteLlmModule {}
