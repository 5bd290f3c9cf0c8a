import { setImmediate as otherWork } from 'node:timers/promises';
import { type Fields, GatewayError, isFields, limitPassed, readJson } from '#core';

/** An object is copied a few times on its way, which takes seconds once it has a hundred thousand fields. */
const MAX_FIELDS = 10_000;
/** From here on, each step takes milliseconds, and other streams get a turn in between. */
const LARGE_BYTES = 1024 * 1024;

const PROBLEMS = {
  depth: (limit: number) => `nests deeper than the limit of ${limit} levels`,
  values: (limit: number) => `has more than the limit of ${limit} JSON values`,
  fields: (limit: number) => `has an object with more than the limit of ${limit} fields`,
};

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** A request's bytes as a JSON object, which is empty if they are. Throws a 400 that says what is wrong with them. */
export async function parseBody(bytes: Uint8Array, given: { depth: number; values: number }): Promise<Fields> {
  if (bytes.length === 0) return {};
  const isLarge = bytes.length > LARGE_BYTES;
  const text = attempt(() => utf8.decode(bytes), 'is not UTF-8');
  if (isLarge) await otherWork();
  const limits = { fields: MAX_FIELDS, ...given };
  const passed = limitPassed(text, limits);
  if (passed) throw malformed(PROBLEMS[passed](limits[passed]));
  if (isLarge) await otherWork();
  const body = attempt(() => readJson(text), 'is not valid JSON');
  if (!isFields(body)) throw malformed('must be a JSON object');
  if (isLarge) await otherWork();
  return body;
}

function attempt<Result>(read: () => Result, problem: string): Result {
  try {
    return read();
  } catch (error) {
    throw malformed(error instanceof SyntaxError ? `${problem}: ${error.message}` : problem);
  }
}

function malformed(problem: string): GatewayError {
  return new GatewayError(400, `The request body ${problem}.`, { code: 'invalid_json' });
}
