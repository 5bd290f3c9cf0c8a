import { isFields, readJson, writeJson } from '#core';

/** Whether it can be written as JSON. A promise can, but only as `{}`. */
export function isJson(value: unknown): boolean {
  try {
    writeJson(value);
    return !(value instanceof Promise);
  } catch {
    return false;
  }
}

/** A deep copy that shares its strings, which are most of a request. Throws at what JSON cannot hold. */
export function copyJson(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyJson);
  if (value instanceof Promise || ['function', 'bigint', 'symbol'].includes(typeof value))
    throw new TypeError('No JSON');
  if (!isFields(value)) return value;
  if (typeof value['toJSON'] === 'function') return readJson(writeJson(value));
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, copyJson(member)]));
}
