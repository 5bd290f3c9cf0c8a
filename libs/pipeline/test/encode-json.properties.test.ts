import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeJson } from '../src/attempt/encode-json.js';

const data = fc.anything({ stringUnit: 'binary', maxDepth: 4 });

test('a value in pieces of any size reads as JSON.stringify wrote it', async () => {
  const property = fc.asyncProperty(data, fc.integer({ min: 8, max: 80 }), async (value, pieceChars) => {
    const encoded = await encodeJson({ value }, pieceChars);
    expect(JSON.stringify(JSON.parse(encoded.toString()))).toBe(JSON.stringify({ value }));
  });
  await fc.assert(property);
});

test('other work runs while a large value is encoded', async () => {
  let hasRun = false;
  setImmediate(() => (hasRun = true));
  const text = '😀 "a"\n'.repeat(300_000);
  const encoded = await encodeJson([text]);
  expect([hasRun, JSON.parse(encoded.toString())[0] === text]).toEqual([true, true]);
});
