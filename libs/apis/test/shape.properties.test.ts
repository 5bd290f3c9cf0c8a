import { getMetadataStorage, validateSync } from 'class-validator';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MessagesShape } from '../src/messages/shape.js';
import { ResponsesShape } from '../src/responses/shape.js';
import { checkShape } from '../src/shape.js';
import { ChatSettingsShape } from '../src/chat/shape.js';

const value = fc.constantFrom(undefined, null, true, 0, 1, 2, 1.5, -1, 1025, '', 'a', [], ['a'], ['a', 1], [null], {});

function refusedParam(shape, body) {
  try {
    checkShape(shape, body);
    return undefined;
  } catch (error) {
    return error.param;
  }
}

test.each([ChatSettingsShape, MessagesShape, ResponsesShape])('%o refuses what class-validator refuses', (shape) => {
  const rules = getMetadataStorage().getTargetValidationMetadatas(shape, '', false, false);
  const field = fc.constantFrom(...new Set(rules.map(({ propertyName }) => propertyName)));
  const property = fc.property(fc.dictionary(field, value, { maxKeys: 2 }), (changes) => {
    const body = { model: 'm', messages: [{}], ...changes };
    const wrong = validateSync(Object.assign(new shape(), body)).map(({ property }) => property);
    expect(wrong.length > 0 ? wrong : [undefined]).toContain(refusedParam(shape, body));
  });
  fc.assert(property);
});

test.each(['constructor', '__proto__'])('a field named %s does not turn the checks off', (key) => {
  expect(refusedParam(ChatSettingsShape, { model: 'm', [key]: {} })).toBeUndefined();
  expect(refusedParam(ChatSettingsShape, { model: 1, [key]: {} })).toBe('model');
});
