export { type Address, type Listening, type Simulator, startAllSimulators, startSimulator } from './listen.js';
export type { ServerOptions } from './model-server.js';
export { type BuiltInModelName, builtInModels, healthy } from './models.js';
export type { Body, Call, Model, Reply, Script, Turn } from './script.js';
export { SERVER_NAMES, type ServerName } from './servers.js';
export type { Received } from './wire.js';
