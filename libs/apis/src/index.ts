export * from './api.js';
export * from './body.js';
export * from './chat/index.js';
export * from './messages/messages-api.js';
export * from './openai-error.js';
export * from './plain/completions.js';
export * from './plain/retrieval.js';
export * from './responses/responses-api.js';
