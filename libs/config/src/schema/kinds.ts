import { isBoolean, isIn, isInt, isNumber, isString } from 'class-validator';
import { isFields } from '#core';
import { nearest } from '../source/problems.js';
import { BOOLEAN_WORDS } from '../source/yaml.js';
import type { Kind, SectionClass } from './setting.js';

/** Text that passes a test. White space around it, such as the newline that ends a mounted secret, is dropped. */
export function textThat(expected: string, test: (text: string) => boolean, more: Partial<Kind> = {}): Kind {
  return {
    expected,
    schema: { type: ['string', 'number'] },
    read: ({ text }) => text.trim(),
    accepts: (value) => isString(value) && test(value),
    ...more,
  };
}

export const text = textThat('text', (value) => value !== '' && !/\p{Cc}/u.test(value));

/** Text in which white space counts. */
export const exactText = textThat('text', (value) => value !== '', { read: (scalar) => scalar.text });

export const flag: Kind = {
  expected: 'true or false',
  schema: { enum: [true, false, 'yes', 'no', 'on', 'off'] },
  read: ({ text: word }) => {
    const bare = word.trim().toLowerCase();
    return bare === '1' || bare === '0' ? bare === '1' : (BOOLEAN_WORDS.get(bare) ?? word);
  },
  accepts: isBoolean,
};

export const flagOrAuto: Kind = {
  expected: 'auto, true or false',
  schema: { anyOf: [{ const: 'auto' }, flag.schema] },
  read: (scalar) => (scalar.text.trim().toLowerCase() === 'auto' ? 'auto' : flag.read?.(scalar)),
  accepts: (value) => value === 'auto' || isBoolean(value),
};

export function oneOf(...choices: string[]): Kind {
  return {
    expected: choices.join(', ').replace(/, (?=[^,]*$)/, ' or '),
    schema: { enum: choices },
    read: ({ text: word }) => word.trim().toLowerCase(),
    accepts: (value) => isIn(value, choices),
    suggest: (word) => nearest(word, choices),
  };
}

const DECIMAL = /^[+-]?(\d[\d_]*\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

function numeric(expected: string, schema: Kind['schema'], test: (value: number) => boolean): Kind {
  return {
    expected,
    schema,
    read: ({ text: word }) => (DECIMAL.test(word.trim()) ? Number(word.replaceAll('_', '')) : word),
    accepts: (value) => isNumber(value) && test(value),
  };
}

export function whole(minimum: number): Kind {
  const test = (value: number): boolean => isInt(value) && value >= minimum && value <= Number.MAX_SAFE_INTEGER;
  return numeric(`a whole number, ${minimum} or more`, { type: 'integer', minimum }, test);
}

export const integer = numeric('a whole number', { type: 'integer' }, Number.isSafeInteger);
export const amount = numeric('a number, 0 or more', { type: 'number', minimum: 0 }, (value) => value >= 0);
export const positive = numeric('a number above 0', { type: 'number', exclusiveMinimum: 0 }, (value) => value > 0);
export const ratio = numeric('a number from 0 to 1', { ...amount.schema, maximum: 1 }, (n) => n >= 0 && n <= 1);

/** A number above 0 that may be typed with units, as in `1h30m`. */
function measure(
  expected: string,
  units: Record<string, number>,
  most: number,
  round = (n: number): number => n,
): Kind {
  const term = `(\\d+(?:\\.\\d+)?) ?([a-zA-Z]+) ?`;
  const terms = new RegExp(`^(?:${term})+$`);
  const plain = numeric(expected, {}, (value) => value > 0 && value <= most && round(value) === value);
  return {
    ...plain,
    schema: { anyOf: [positive.schema, { type: 'string', pattern: terms.source }] },
    read: (scalar) => {
      if (DECIMAL.test(scalar.text) || !terms.test(scalar.text.trim())) return plain.read?.(scalar);
      const parts = [...scalar.text.matchAll(new RegExp(term, 'g'))];
      return round(parts.reduce((sum, [, n, unit = '']) => sum + Number(n) * (units[unit.toLowerCase()] ?? NaN), 0));
    },
  };
}

const DAY = 86_400;
const SECONDS = { ms: 0.001, s: 1, sec: 1, m: 60, min: 60, h: 3600, d: DAY };
const BYTES = {
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
  ki: 2 ** 10,
  mi: 2 ** 20,
  gi: 2 ** 30,
};

/** Node fires a timer of over 24.8 days at once. */
export const duration = measure('a duration above 0 and up to 24d, such as 30, 30s or 5m', SECONDS, 24 * DAY);
export const delay: Kind = {
  ...duration,
  expected: 'a duration up to 24d, such as 0, 500ms or 1s',
  schema: { anyOf: [{ const: 0 }, duration.schema] },
  accepts: (value) => value === 0 || duration.accepts(value),
};
export const lifetime = measure('a duration above 0, such as 3600, 12h or 30d', SECONDS, 3650 * DAY);
export const size = measure('a size above 0, such as 1048576 or 32MiB', BYTES, Number.MAX_SAFE_INTEGER, Math.round);

export const anyFields: Kind = { expected: 'a mapping', schema: { type: 'object' }, accepts: isFields };

export function section(of: SectionClass): Kind {
  const accepts = (value: unknown): boolean => value instanceof of;
  return { expected: 'a mapping of settings', schema: { type: 'object' }, accepts, section: of };
}

export function list(item: Kind, least: 0 | 1 = 0): Kind {
  return {
    expected: least ? 'a list with at least one entry' : 'a list',
    schema: { type: 'array', ...(least ? { minItems: least } : {}) },
    accepts: (value) => Array.isArray(value) && value.length >= least && value.every((one) => item.accepts(one)),
    item,
  };
}

export function map(entry: Kind): Kind {
  return {
    ...anyFields,
    accepts: (value) => isFields(value) && Object.values(value).every((one) => entry.accepts(one)),
    entry,
  };
}
