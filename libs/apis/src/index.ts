export * from './api.js';
export * from './chat/index.js';
export * from './openai-error.js';
export * from './plain/completions.js';
export * from './plain/retrieval.js';
