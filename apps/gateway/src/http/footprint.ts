// How much memory a request takes while it is in flight. The measurements are in docs/benchmark.md.

/** Its sockets, parsers and timers. */
const PER_REQUEST = 48 * 1024;
/** A body is held as it came, as text of up to two bytes a character, and as it is sent on, with garbage between. */
const PER_BYTE = 5;
/** A stored turn is also read as text, and then encoded anew. */
export const PER_STORED_BYTE = 10;
/** A JSON value is an object or a slot in one, and is copied on its way. */
const PER_VALUE = 200;

export function footprint(bytes: number, values = 0): number {
  return PER_REQUEST + bytes * PER_BYTE + values * PER_VALUE;
}

export function valuesIn(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  let count = 1;
  for (const member of Array.isArray(value) ? value : Object.values(value)) count += valuesIn(member);
  return count;
}
