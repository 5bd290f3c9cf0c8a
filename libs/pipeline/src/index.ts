export { Catalog, type Model, namesOf } from './catalog/catalog.js';
export type { Deployment } from './catalog/deployment.js';
export { BackendServer } from './catalog/server.js';
export { Client } from './delivery/client.js';
export type { Incoming } from './exchange.js';
export * from './pipeline.js';
