import { Module } from '@nestjs/common';
import { RequestHistory } from './request-history.js';
import { RequestsController } from './requests.controller.js';

@Module({ controllers: [RequestsController], providers: [RequestHistory], exports: [RequestHistory] })
export class RequestsModule {}
