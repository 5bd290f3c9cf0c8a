import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { checkShape } from '../src/shape.js';
import * as shapes from '../src/shapes.js';

const VALUES = [true, 0, 1, 2, 1.5, -1, 1025, '', 'a', [], ['a'], ['a', 1], [null], {}];
const ajv = new Ajv({ strict: false });

function refusalOf(body: object) {
  try {
    checkShape(shapes.CHAT_SHAPE, { model: 'm', messages: [{}], ...body });
    return undefined;
  } catch ({ code, param, message }) {
    return { code, param, message };
  }
}

test.each(Object.entries(shapes))('%s refuses what its published schema refuses', (_, shape) => {
  for (const [field, rule] of Object.entries(shape)) {
    const allowed = VALUES.filter((value) => ajv.validate(rule.schema, value));
    expect(
      VALUES.filter((value) => rule.fits(value)),
      field,
    ).toEqual(allowed);
    expect([rule.fits(null), rule.fits(undefined)], field).toEqual(Array(2).fill(rule.isOptional === true));
  }
});

test.each([
  [{ model: undefined }, { code: 'missing_field', param: 'model', message: "'model' is missing." }],
  [{ n: 0 }, { code: 'invalid_value', param: 'n', message: "'n' must be an integer, from 1 to 1024." }],
])('%j is refused by name', (body, refusal) => {
  expect(refusalOf(body)).toEqual(refusal);
});

test.each(['constructor', '__proto__'])('a field named %s does not turn the checks off', (key) => {
  expect(refusalOf({ [key]: {} })).toBeUndefined();
  expect(refusalOf({ model: 1, [key]: {} })?.param).toBe('model');
});
