import type { OpenAI } from 'openai';
import type { DeploymentSettings } from '#config';
import { type Fields, fieldsOf, listOf, type Server } from '#core';

type Address = Pick<DeploymentSettings, 'url' | 'api_key' | 'headers'>;

/** A backend as the calls off the hot path see it: model lists, health and rendered prompts. */
export class BackendServer implements Server {
  private readonly root: string;
  private client: Promise<OpenAI> | undefined;

  constructor(
    private readonly address: Address,
    private readonly timeoutSeconds = 2,
  ) {
    this.root = address.url.replace(/\/v1\/?$/, '');
  }

  async get(path: string): Promise<Fields> {
    return fieldsOf(await (await this.sdk()).get(path));
  }

  async post(path: string, body: Fields): Promise<Fields> {
    return fieldsOf(await (await this.sdk()).post(path, { body }));
  }

  async models(): Promise<Fields[]> {
    return listOf((await this.get(`${this.address.url}/models`))['data']).map(fieldsOf);
  }

  private sdk(): Promise<OpenAI> {
    const headers = headersFor(this.address);
    return (this.client ??= import('openai').then(
      ({ OpenAI }) =>
        new OpenAI({
          baseURL: this.root,
          apiKey: 'unused',
          // The SDK's own headers are left out, since it takes keys for them from the environment.
          fetch: (url, request) => fetch(url, { ...request, headers, redirect: 'error' }),
          timeout: this.timeoutSeconds * 1000,
          maxRetries: 0,
          logLevel: 'off',
        }),
    ));
  }
}

export function headersFor({ api_key: key, headers }: Address): Record<string, string> {
  return {
    'content-type': 'application/json',
    ...(key && { authorization: `Bearer ${key}` }),
    ...Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
  };
}
