import { expect, test } from 'vitest';
import { measureJson } from '#engine/protocol';

test.each([
  ['{"a":[1,2],"b":{"c":1,"d":2}}', undefined],
  ['[[[1]]]', 'depth'],
  ['[1,2,3,4,5,6,7]', 'values'],
  ['{"a":1,"b":{"c":1},"d":2}', 'fields'],
  [String.raw`["[[[,,,,,,,:::\"[[[\\", "\\\"{{{"]`, undefined],
])('%s passes the limit: %s', (json, passed) => {
  expect(measureJson(json, { depth: 2, values: 7, fields: 2 }).passed).toBe(passed);
});

test.each([
  ['1', 1],
  ['{"a":[1,2],"b":"x,[y]"}', 5],
  ['[[]]', 3],
])('%s counts as %i values', (json, values) => {
  expect(measureJson(json, { depth: 2 })).toEqual({ values });
});
