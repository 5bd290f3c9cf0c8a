export * from './config.js';
export { convertLiteLlm } from './litellm/convert.js';
export * from './load.js';
export { PERIOD } from './schema/formats.js';
export * from './settings/index.js';
export * from './watch.js';
