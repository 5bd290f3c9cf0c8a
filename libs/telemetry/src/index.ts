export * from './logger.js';
export * from './metrics.js';
export * from './record.js';
export * from './request-log.js';
export * from './request-metrics.js';
export * from './start-tracing.js';
export * from './tracing.js';
export * from './unexpected.js';
