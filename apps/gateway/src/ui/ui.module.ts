import { Module } from '@nestjs/common';
import { Recent } from './recent.js';
import { UiController } from './ui.controller.js';

@Module({ controllers: [UiController], providers: [Recent] })
export class UiModule {}
