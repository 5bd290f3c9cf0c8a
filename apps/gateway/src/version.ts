import { createRequire } from 'node:module';

export const { version: VERSION } = createRequire(import.meta.url)('telltale-gateway/package.json') as {
  version: string;
};
