export * from './backend.js';
export * from './doctor.js';
export * from './report.js';
export { troubleOf } from './listing.js';
