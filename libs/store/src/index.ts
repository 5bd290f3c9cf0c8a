export type { Documents, Quota } from './documents.js';
export * from './errors.js';
export { addTotals, DAY_MS, dayOf, sumByDay } from './history.js';
export type { DailyUsage, Series, SeriesUsage, Totals } from './history.js';
export * from './keys.js';
export { admitTogether, Counters } from './memory/counters.js';
export * from './meter.js';
export * from './open.js';
export * from './store.js';
