export * from './config.js';
export * from './load.js';
export * from './settings/index.js';
export * from './watch.js';
