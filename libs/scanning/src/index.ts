export * from './code-tracker.js';
export * from './json.js';
export * from './markers.js';
export * from './space.js';
export * from './tape.js';
