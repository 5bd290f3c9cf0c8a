export * from './pool.js';
export * from './types.js';
