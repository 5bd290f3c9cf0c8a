export * from './pool/index.js';
export * from './retries.js';
export * from './upstream.js';
