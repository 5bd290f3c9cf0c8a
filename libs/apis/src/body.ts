import { isUtf8 } from 'node:buffer';
import {
  decodeJson,
  type Fields,
  GatewayError,
  isFields,
  measureJson,
  type Originals,
  type Upload,
} from '#engine/protocol';

/** The gateway copies an object a few times, which takes seconds if it has a hundred thousand fields. */
const MAX_FIELDS = 10_000;

const PROBLEMS = {
  depth: (limit: number) => `nests deeper than the limit of ${limit} levels`,
  values: (limit: number) => `has more than the limit of ${limit} JSON values`,
  fields: (limit: number) => `has an object with more than the limit of ${limit} fields`,
};

const BYTE_ORDER_MARK = Buffer.from('\uFEFF');

export interface ParsedBody {
  fields: Fields;
  originals?: Originals;
  uploads?: Upload[];
}

/**
 * Parses a request body, or throws a 400 that says what is wrong. An empty body is an empty object.
 * `reserve` gets the number of JSON values before they are built.
 */
export async function parseBody(
  bytes: Buffer,
  given: { depth: number; values: number },
  reserve?: (values: number) => unknown,
): Promise<ParsedBody> {
  if (bytes.length === 0) return { fields: {} };
  if (!isUtf8(bytes)) throw malformed('is not UTF-8');
  const json = BYTE_ORDER_MARK.equals(bytes.subarray(0, 3)) ? bytes.subarray(3) : bytes;
  const limits = { fields: MAX_FIELDS, ...given };
  const checkLimits = (text: string): unknown => {
    const { values, passed } = measureJson(text, limits);
    if (passed) throw malformed(PROBLEMS[passed](limits[passed]));
    return reserve?.(values);
  };

  const { value, originals } = await decodeJson(json, checkLimits).catch((error: unknown) => {
    if (error instanceof GatewayError) throw error;
    // The body was parsed in slices, so the error's position may be relative to one of them.
    throw malformed(`is not valid JSON: ${syntaxErrorIn(json.toString()) ?? String(error)}`);
  });
  if (!isFields(value)) throw malformed('must be a JSON object');
  return { fields: value, originals };
}

function syntaxErrorIn(json: string): string | undefined {
  try {
    JSON.parse(json);
    return undefined;
  } catch (error) {
    return (error as SyntaxError).message;
  }
}

function malformed(problem: string): GatewayError {
  return new GatewayError(400, `The request body ${problem}.`, { code: 'invalid_json' });
}
