import { expect, test } from 'vitest';
import { applyRules } from '#core';
import { Families } from '#families';

const body = { model: 'm' };
const through = (apply) => applyRules(body, [{ name: 'acme_rule', apply }], { family: new Families().get('generic') });

test.each([
  ['is async', async (same) => same],
  ['rejects', () => Promise.reject(new Error('No.'))],
  ['returns nothing', () => {}],
  ['returns a list', () => []],
])('a rule that %s is an error that names it', (_, apply) => {
  expect(() => through(apply)).toThrow("The rule 'acme_rule' must return a request body");
});

test('a rule may return its body, or a changed copy', () => {
  expect(through((same) => same)).toBe(body);
  expect(through((same) => ({ ...same, top_k: 1 }))).toEqual({ model: 'm', top_k: 1 });
});
