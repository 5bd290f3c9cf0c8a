import type { Caller, Charge } from '#core';

/** The caller of a request that was let in. */
export interface Principal extends Caller {
  /** The `x-ratelimit-*` headers for the reply. */
  readonly headers: Readonly<Record<string, string>>;
  /** Safe to call again. The first call frees the slot, and the first with charges records them. */
  settle(charges: readonly Charge[]): void;
}

/** Everyone, while no key is configured. */
export const ANONYMOUS: Principal = { id: 'anonymous', headers: {}, mayUse: () => true, settle() {} };

export function allowsModel(patterns: readonly string[], names: readonly string[]): boolean {
  return patterns.length === 0 || patterns.some((pattern) => names.some((name) => matches(pattern, name)));
}

/** A key's pattern may have several `*`, and each may stand for nothing. A regular expression could be kept busy. */
function matches(pattern: string, name: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return name === pattern;
  if (!name.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    at = name.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return name.slice(at).endsWith(last);
}
