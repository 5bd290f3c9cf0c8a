import { PERIOD } from '#config';
import { type Fields, type GatewayError, invalidRequest, isFields } from '#core';

/** Checks one value of a request; `param` names it in the error. */
type Read<Value> = (value: unknown, param: string) => Value;
/** Its `schema` is the JSON Schema of what it takes, for the OpenAPI document. */
export type Reader<Value> = Read<Value> & { schema: Fields };

const MAX_CHARS = 256;
const MAX_ITEMS = 1000;
const MAX_METADATA_BYTES = 16_384;
const SECRET = /^sk-[!-~]{13,}$/;

export function described<Value>(schema: Fields, read: Read<Value>): Reader<Value> {
  return Object.assign(read, { schema });
}

function reader<Value>(expected: string, schema: Fields, test: (value: unknown) => boolean): Reader<Value> {
  return described({ ...schema, description: expected }, (value, param) => {
    if (!test(value)) throw invalidRequest(param, `must be ${expected}`);
    return value as Value;
  });
}

export const text = reader<string>(
  `text of 1 to ${MAX_CHARS} characters`,
  { type: 'string', minLength: 1, maxLength: MAX_CHARS },
  (value) => typeof value === 'string' && value.trim() !== '' && value.length <= MAX_CHARS && !/\p{Cs}/u.test(value),
);
export const chosenSecret = reader<string>(
  `'sk-' and then 13 to ${MAX_CHARS - 3} ASCII characters, with no spaces`,
  { type: 'string', pattern: SECRET.source, maxLength: MAX_CHARS },
  (value) => typeof value === 'string' && SECRET.test(value) && value.length <= MAX_CHARS,
);
export const integer = reader<number>('a whole number', { type: 'integer' }, Number.isSafeInteger);
export const whole = reader<number>(
  'a whole number, 0 or more',
  { type: 'integer', minimum: 0 },
  (value) => Number.isSafeInteger(value) && Number(value) >= 0,
);
export const amount = reader<number>(
  'a number, 0 or more',
  { type: 'number', minimum: 0 },
  (value) => Number.isFinite(value) && Number(value) >= 0,
);
export const flag = reader<boolean>('true or false', { type: 'boolean' }, (value) => typeof value === 'boolean');
export const duration = reader<string>(
  "a number and one of s, m, h, d, w or mo, such as '30d'",
  { type: 'string', pattern: PERIOD.source },
  (value) => typeof value === 'string' && PERIOD.test(value),
);
const list = reader<unknown[]>(
  `a list of at most ${MAX_ITEMS} texts`,
  { type: 'array', maxItems: MAX_ITEMS },
  (value) => Array.isArray(value) && value.length <= MAX_ITEMS,
);
export const smallObject = reader<Fields>(
  `an object of at most ${MAX_METADATA_BYTES} bytes`,
  { type: 'object' },
  (value) => isFields(value) && Buffer.byteLength(JSON.stringify(value)) <= MAX_METADATA_BYTES,
);

export const texts = described({ ...list.schema, items: text.schema }, (value, param) =>
  list(value, param).map((item, index) => text(item, `${param}[${index}]`)),
);

/** A field that was skipped quietly could be a restriction that someone relies on. */
export function refuseOthers(fields: Fields, known: readonly string[]): void {
  const other = Object.keys(fields).find((name) => !known.includes(name) && !asksNothing(fields[name]));
  if (other !== undefined) throw unsupported(other, ` This route takes: ${known.join(', ') || 'nothing'}`);
}

/** Generated clients send every field that LiteLLM has, most of them empty. */
export function asksNothing(value: unknown): boolean {
  if (typeof value === 'object') return value === null || Object.keys(value).length === 0;
  return value === undefined || value === false || value === 'default';
}

export function unsupported(param: string, advice = ' Leave it out'): GatewayError {
  const shown = param.slice(0, MAX_CHARS);
  return invalidRequest(shown, `is not supported, and would have no effect.${advice}`, 'unsupported_parameter');
}

/** A number in a query string. */
export function count(value: unknown, param: string, most: number): number {
  const number = typeof value === 'string' ? Number(value) : NaN;
  if (Number.isInteger(number) && number >= 1 && number <= most) return number;
  throw invalidRequest(param, `must be a whole number from 1 to ${most}`);
}
