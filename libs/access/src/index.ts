export * from './access.js';
export type { KeyManager } from './management/key-manager.js';
export type { Pass } from './pass.js';
export { AccessError, REFUSAL_REASONS } from './refusals.js';
