import { Module } from '@nestjs/common';
import { RecentActivity } from './recent-activity.js';
import { UiController } from './ui.controller.js';

@Module({ controllers: [UiController], providers: [RecentActivity] })
export class UiModule {}
