export * from './access.js';
export type { Pass } from './pass.js';
export { AccessError, REFUSAL_REASONS } from './refusals.js';
