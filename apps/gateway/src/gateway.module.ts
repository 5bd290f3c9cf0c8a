import { type DynamicModule, Module } from '@nestjs/common';
import type { Logger, Metrics } from '#telemetry';
import { HttpModule } from './http/http.module.js';
import { InferenceModule } from './inference/inference.module.js';
import { KeysModule } from './keys/keys.module.js';
import { LiteLlmModule } from './litellm/litellm.module.js';
import { OperationModule } from './operation/operation.module.js';
import type { LiveConfig } from './runtime/live-config.js';
import { RuntimeModule } from './runtime/runtime.module.js';
import { UiModule } from './ui/ui.module.js';

@Module({ imports: [HttpModule, InferenceModule, KeysModule, LiteLlmModule, OperationModule, UiModule] })
export class GatewayModule {
  static around(config: LiveConfig, logger: Logger, metrics: Metrics): DynamicModule {
    return { module: GatewayModule, imports: [RuntimeModule.around(config, logger, metrics)] };
  }
}
