export type { Documents } from './documents.js';
export * from './errors.js';
export * from './keys.js';
export { Counters } from './memory/counters.js';
export * from './meter.js';
export * from './open.js';
export * from './store.js';
