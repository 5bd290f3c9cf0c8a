export { Catalog, type Model } from './catalog/catalog.js';
export type { Deployment } from './catalog/deployment.js';
export { ServedModel } from './catalog/served-model.js';
export { BackendServer } from './catalog/backend-server.js';
export { listsName, type TokenLimits } from './catalog/model-list.js';
export { limitsOf } from './catalog/token-limits.js';
export { type Client, HttpClient } from './delivery/client.js';
export { Exchange } from './exchange.js';
export * from './pipeline.js';
