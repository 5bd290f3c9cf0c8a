import fc from 'fast-check';
import { expect, test } from 'vitest';
import { eventJson } from '../src/sse.js';

const awkward = fc.constantFrom(
  '"',
  '\\',
  '\n',
  '\0',
  '\u001f',
  '\u0085',
  '\u2028',
  '\u2029',
  '\ud83d',
  '\ude00',
  'é',
  'a',
);

test('any text, alone or in an object, is written on one line and reads back from UTF-8', () => {
  fc.assert(
    fc.property(fc.string({ unit: awkward, maxLength: 3 }), (text) => {
      for (const value of [text, { [text]: [text] }]) {
        const json = Buffer.from(eventJson(value)).toString();
        expect(json).not.toMatch(/[\n\u0085\u2028\u2029]/);
        expect(JSON.parse(json)).toEqual(value);
      }
    }),
  );
});
