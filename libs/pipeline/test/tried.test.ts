import { expect, test } from 'vitest';
import { triedIn } from '../src/recovery/situation.js';

const broken = (endpoint, retry) => ({ endpoint, end: { kind: 'replied' }, failure: new Error(), fault: { retry } });

test('a server whose continuation was in doubt stays untried, whatever fails after it', () => {
  const history = [broken('dead', 'unchanged'), broken('alive', 'from_start'), broken('other', 'unchanged')];
  expect(triedIn(history)).toEqual(['dead', 'other']);
});
