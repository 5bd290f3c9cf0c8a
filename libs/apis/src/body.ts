import { isUtf8 } from 'node:buffer';
import { setImmediate as otherWork } from 'node:timers/promises';
import {
  Breather,
  cutLongStrings,
  type Fields,
  GatewayError,
  isFields,
  limitPassed,
  Originals,
  readJson,
  restoreLongStrings,
  slicesOfString,
} from '#core';

/** An object is copied a few times on its way, which takes seconds once it has a hundred thousand fields. */
const MAX_FIELDS = 10_000;

const PROBLEMS = {
  depth: (limit: number) => `nests deeper than the limit of ${limit} levels`,
  values: (limit: number) => `has more than the limit of ${limit} JSON values`,
  fields: (limit: number) => `has an object with more than the limit of ${limit} fields`,
};

const BYTE_ORDER_MARK = Buffer.from('\uFEFF');

export interface ParsedBody {
  fields: Fields;
  originals: Originals;
}

/** A request's bytes as a JSON object, which is empty if they are. Throws a 400 that says what is wrong with them. */
export async function parseBody(bytes: Buffer, given: { depth: number; values: number }): Promise<ParsedBody> {
  const originals = new Originals();
  if (bytes.length === 0) return { fields: {}, originals };
  if (!isUtf8(bytes)) throw malformed('is not UTF-8');
  const json = BYTE_ORDER_MARK.equals(bytes.subarray(0, 3)) ? bytes.subarray(3) : bytes;
  const breather = new Breather();

  const { outline, strings } = await cutLongStrings(json, breather);
  const limits = { fields: MAX_FIELDS, ...given };
  const passed = limitPassed(outline, limits);
  if (passed) throw malformed(PROBLEMS[passed](limits[passed]));
  if (breather.isDueAfter(outline.length)) await otherWork();

  const fields = readPart(outline, json);
  if (!isFields(fields)) throw malformed('must be a JSON object');
  if (breather.isDueAfter(outline.length)) await otherWork();

  const texts: string[] = [];
  for (const string of strings) {
    let text = '';
    for (const slice of slicesOfString(string)) {
      text += readPart(slice, json, JSON.parse) as string;
      if (breather.isDueAfter(slice.length)) await otherWork();
    }
    originals.add(text, string);
    texts.push(text);
  }
  return { fields: texts.length > 0 ? restoreLongStrings(fields, texts) : fields, originals };
}

function readPart(part: string, whole: Buffer, read: (json: string) => unknown = readJson): unknown {
  try {
    return read(part);
  } catch (error) {
    // An error in a part would give a position in that part.
    throw malformed(`is not valid JSON: ${syntaxErrorIn(whole.toString()) ?? String(error)}`);
  }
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
