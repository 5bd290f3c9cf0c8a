import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Silence } from '../src/attempt/silence.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('a silence is counted from the look after it was last broken, and told of for as long as it is watched', () => {
  const start = Date.now();
  const toldAt = [];
  const silence = new Silence(100, () => toldAt.push(Date.now() - start));

  vi.advanceTimersByTime(75);
  silence.break();
  vi.advanceTimersByTime(250);
  silence.stopWatching();
  vi.advanceTimersByTime(1000);

  expect(toldAt).toEqual([180, 280]);
});

test('the one who is told can stop watching', () => {
  const silence = new Silence(100, () => silence.stopWatching());
  vi.advanceTimersByTime(100);
  expect(vi.getTimerCount()).toBe(0);
});
