import type { Model, ServerOptions } from '#simulator';
import { backend, TestGateway } from './gateway.js';

/** A server of the model `m`, and the settings of a deployment on it. By default it answers with its name. */
export async function deploy(name: string, model: Model = { content: name }, options: ServerOptions = {}) {
  const simulator = await backend({ models: { m: model }, ...options });
  return Object.assign(simulator, { deployment: { name, url: simulator.url, model: 'm' } });
}

/** A gateway whose model `m` has these deployments and settings. */
export function gatewayFor(deployments: object[], model: object = {}, settings: object = {}): Promise<TestGateway> {
  return TestGateway.start({ models: [{ name: 'm', deployments, ...model }], ...settings });
}
