import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { temporaryFolder } from './process.js';

/** A module with this default export, for a gateway in this process. Its plugin is called `name`. */
export function moduleOf(exported: unknown, name = 'own'): string {
  const file = join(temporaryFolder(), `${name}.mjs`);
  const key = Symbol.for(file);
  Reflect.set(globalThis, key, exported);
  onTestFinished(() => void Reflect.deleteProperty(globalThis, key));
  writeFileSync(file, `export default globalThis[Symbol.for(${JSON.stringify(file)})];`);
  return file;
}

export const pluginOf = (members: object, name?: string): string => moduleOf({ apiVersion: 1, ...members }, name);

/** A service for a plugin to call. `answer` gives a body, or a status. */
export async function service(answer: (body) => unknown = () => ({})) {
  const calls: { body; headers: IncomingHttpHeaders }[] = [];
  const respond = async (request, response) => {
    const body = await json(request);
    calls.push({ body, headers: request.headers });
    const result = await answer(body);
    response.writeHead(typeof result === 'number' ? result : 200).end(JSON.stringify(result));
  };
  const server = createServer((request, response) => void respond(request, response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook`, calls };
}

export const never = (): Promise<never> => new Promise(() => {});
