import { resolve } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { expect } from 'vitest';

/** The file holds this text, formatted. `npm run generate` makes it so. */
export async function expectCurrent(file: string, text: string): Promise<void> {
  const filepath = resolve(file);
  await expect(await format(text, { ...(await resolveConfig(filepath)), filepath })).toMatchFileSnapshot(filepath);
}
