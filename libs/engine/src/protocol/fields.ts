import { LongInteger, readJson } from './json/lossless.js';

/** A JSON object of which little is known. */
export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof LongInteger);
}

/** The value as an object to read from; an empty one if it is anything else. */
export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

/** The value of a JSON text, or `undefined` if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return readJson(text);
  } catch {
    return undefined;
  }
}

export function omit<T extends Fields>(fields: T, ...keys: string[]): T {
  if (!keys.some((key) => key in fields)) return fields;
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key))) as T;
}

/** Replaces `{ ...fields, [key]: value }`, which on Node 20 makes a hidden class for each object that gains the key. */
export function withField(fields: Fields, key: string, value: unknown): Fields {
  const copy = { [key]: value, ...fields };
  copy[key] = value;
  return copy;
}

/** Returns a deep merge of the two, in which `over` wins. Neither is changed. */
export function overlay<T extends Fields>(base: Fields, over: T): T;
export function overlay<T extends Fields>(base: T, over: Fields): T;
export function overlay(base: Fields, over: Fields): Fields {
  const beneath = Object.entries(base);
  const merged = beneath.length > 0 ? { ...base, ...over } : { ...over };
  for (const [key, under] of beneath) {
    const value = merged[key];
    if (value === undefined) merged[key] = under;
    else if (value !== under && isFields(under) && isFields(value)) merged[key] = overlay(under, value);
  }
  return merged;
}

/** Whether merging `patch` into `fields` would change nothing. */
export function contains(fields: Fields, patch: Fields): boolean {
  for (const key in patch) {
    const value = patch[key];
    if (isFields(value) ? !contains(fieldsOf(fields[key]), value) : fields[key] !== value) return false;
  }
  return true;
}

export function sumOf<Item>(items: readonly Item[], measure: (item: Item) => number): number {
  return items.reduce((total, item) => total + measure(item), 0);
}
