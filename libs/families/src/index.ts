export * from './families.js';
