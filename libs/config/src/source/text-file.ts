import { readFile } from 'node:fs/promises';
import { fieldsOf, SetupError, textOf } from '#core';

const REASONS: Partial<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a directory, not a file',
  EACCES: 'this user may not read it',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text; save it as UTF-8',
};

/** Rejects with a `SetupError` that says why the file cannot be read. */
export async function readText(file: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
  } catch (error) {
    const code = textOf(fieldsOf(error)['code']);
    throw new SetupError(`${file} cannot be read: ${REASONS[code] ?? code}.`);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
