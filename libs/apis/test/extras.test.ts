import { expect, it } from 'vitest';
import { Extras } from '../src/choices/extras.js';

it('a list that comes twice is summed, and left as it was', () => {
  const fields = { token_ids: [7] };
  const extras = new Extras();
  for (const _ of [1, 2, 3]) extras.add({ type: 'extra', scope: 'choice', fields });
  expect([extras.choice, fields]).toEqual([{ token_ids: [7, 7, 7] }, { token_ids: [7] }]);
});
