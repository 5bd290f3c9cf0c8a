export * from './file.js';
export * from './probe-client.js';
export * from './redact/index.js';
export * from './replay.js';
export * from './report-lines.js';
export * from './schema.js';
