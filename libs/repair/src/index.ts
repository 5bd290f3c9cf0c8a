export * from './expectations.js';
export * from './inspection.js';
export type { Fault } from './judge/faults.js';
export type { Verdict } from './judge/judge.js';
export * from './observation.js';
