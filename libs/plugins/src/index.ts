export * from './adapters.js';
export * from './failure.js';
export { isPluginStage } from './guard-stage.js';
export * from './hooks.js';
export * from './host.js';
export { whileStarted } from './life.js';
export * from './load.js';
export { unknownMembers } from './members.js';
