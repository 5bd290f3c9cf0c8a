export * from './families.js';
export { historyRules } from './history/index.js';
