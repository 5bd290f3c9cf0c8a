// How the demo reaches its simulated servers.
import type { Fields } from '#engine/protocol';
import type { Failure } from './failures.js';

type Simulated = Pick<Failure, 'model' | 'server' | 'served'>;

/** Returns the `models` setting for these simulated models. `origin` is the address of `telltale simulate`. */
export function modelsFor(simulated: readonly Simulated[], origin: string): Fields[] {
  const distinct = new Map(simulated.map((one) => [one.model, one]));
  return [...distinct.values()].map((one) => ({
    name: one.model,
    deployments: [{ name: one.server, adapter: one.server, url: urlOf(one, origin), model: one.served }],
  }));
}

export function urlOf({ server }: Simulated, origin: string): string {
  return `${origin}/${server}/v1`;
}

/** The system prompt that the model gets from a request, by the server's own rendering. */
export async function systemPromptOf(request: Fields | undefined, server: string): Promise<string | undefined> {
  const ask = async (route: string, body?: Fields): Promise<Fields> => {
    const response = await fetch(new URL(route, server), { method: 'POST', body: JSON.stringify(body) });
    return (await response.json()) as Fields;
  };
  const { prompt } = await ask('detokenize', await ask('tokenize', request));
  return /system\n(.*?)<\|im_end\|>/s.exec(String(prompt))?.[1];
}
