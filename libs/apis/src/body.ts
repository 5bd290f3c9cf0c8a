import { type Fields, GatewayError, isFields, nestsDeeper } from '#core';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** A request's bytes as a JSON object, which is empty if they are. Throws a 400 that says what is wrong with them. */
export function parseBody(bytes: Uint8Array, maxDepth: number): Fields {
  if (bytes.length === 0) return {};
  const text = attempt(() => utf8.decode(bytes), 'is not UTF-8');
  if (nestsDeeper(text, maxDepth)) throw malformed(`nests deeper than the limit of ${maxDepth} levels`);
  const body = attempt((): unknown => JSON.parse(text), 'is not valid JSON');
  if (!isFields(body)) throw malformed('must be a JSON object');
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
