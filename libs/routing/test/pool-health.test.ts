import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { nameOf, poolOf, tally, times } from './pools.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const TWO = { a: {}, b: {} };
const MAIN_AND_SPARE = { a: {}, b: { priority: 1 } };
const onA = (result) => (name) => (name === 'a' ? result : 'ok');
const seconds = (count) => vi.advanceTimersByTimeAsync(count * 1000);

describe('resting', () => {
  it('takes failures in a row: a good reply starts the count again, and a neutral one does not', () => {
    const { send, resting, log } = poolOf(MAIN_AND_SPARE, { health: { failures: 3 } });
    for (const result of ['down', 'down', 'ok', 'down', 'neutral', 'down']) send(() => result);
    expect(resting()).toEqual([]);
    send(() => 'down');
    expect(resting()).toEqual(['a']);
    expect(send(() => 'neutral', { attempts: 2 })).toEqual(['b', 'b']);
    expect(log).toMatchObject([{ level: 'warn', msg: 'deployment is resting', deployment: 'a', seconds: 15 }]);
  });

  it('spares the last one, until another is back', async () => {
    const { send, resting } = poolOf(TWO);
    times(50, () => send(() => 'down'));
    expect(resting()).toEqual(['a']);
    await seconds(15);
    times(2, () => send((name) => (name === 'a' ? 'ok' : 'down')));
    expect(resting()).toEqual(['b']);
  });

  it('is off with failures: 0', () => {
    const { send, resting } = poolOf(TWO, { health: { failures: 0 } });
    times(50, () => send(onA('down')));
    expect(resting()).toEqual([]);
  });
});

describe('failures that a request might have caused', () => {
  it.each([
    [1, 1],
    [5, 1],
    [5, 2],
  ])('rest a deployment that fails its only caller (failures: %i, attempts: %i)', (failures, attempts) => {
    const { send, resting } = poolOf(TWO, { health: { failures } });
    expect(tally(times(40, () => send(onA('suspect'), { attempts })).flat()).a).toBe(failures);
    expect(resting()).toEqual(['a']);
  });

  it('rest two out of three', () => {
    const { send, resting } = poolOf({ ...TWO, c: {} });
    times(30, () => send((name) => (name === 'c' ? 'ok' : 'suspect'), { attempts: 2 }));
    expect(resting()).toEqual(['a', 'b']);
  });

  it('rest one that fails several callers, with no witness', () => {
    const { send, resting } = poolOf(MAIN_AND_SPARE);
    times(5, (index) => send(() => 'suspect', { caller: `caller ${index % 2}` }));
    expect(resting()).toEqual(['a']);
  });

  it.each([1, 2])('rest none when they fail everywhere (attempts: %i)', (attempts) => {
    const { send, resting } = poolOf({ ...TWO, c: {} });
    times(6, () => send());
    times(60, () => send(() => 'suspect', { attempts }));
    times(6, () => send());
    expect(resting()).toEqual([]);
  });

  it("rest none when they fail everywhere, though the same caller's good requests go to the other", () => {
    const { send, resting } = poolOf(TWO, { routing: 'prefix_affinity' });
    times(30, () => {
      send(() => 'suspect', { attempts: 2, key: 'bad' });
      send(undefined, { key: 'good' });
    });
    expect(resting()).toEqual([]);
  });

  it('rest none while another caller is served there', async () => {
    const { send, resting } = poolOf(MAIN_AND_SPARE);
    send(undefined, { caller: 'other' });
    times(30, () => send(onA('suspect'), { attempts: 2 }));
    expect(resting()).toEqual([]);
    await seconds(10);
    send(onA('suspect'), { attempts: 2 });
    expect(resting()).toEqual(['a']);
  });
});

describe('coming back', () => {
  function rested() {
    const rig = poolOf(MAIN_AND_SPARE, { health: { failures: 2, rest: 10 } });
    const straggler = rig.take();
    times(2, () => rig.send(() => 'down'));
    return { ...rig, straggler, rests: () => rig.log.flatMap((line) => line.seconds ?? []) };
  }

  it('takes a probe that succeeds, after the rest', async () => {
    const { probe, resting, take, log } = rested();
    probe.mockResolvedValueOnce(false).mockRejectedValueOnce(new Error('refused'));
    await seconds(9);
    expect(probe).not.toHaveBeenCalled();
    await seconds(20);
    expect([probe.mock.calls.length, resting()]).toEqual([2, ['a']]);
    await seconds(1);
    expect(nameOf(take())).toBe('a');
    expect(log.at(-1)).toMatchObject({ msg: 'deployment is back', origin: 'http://a.test:8000' });
  });

  it('sends one probe at a time', async () => {
    const { probe } = rested();
    probe.mockReturnValue(new Promise(() => {}));
    await seconds(100);
    expect(probe).toHaveBeenCalledOnce();
  });

  it('is on trial: one failure rests it again, for longer, up to ten times the first rest', async () => {
    const { send, rests } = rested();
    for (let round = 0; round < 11; round++) {
      await seconds(300);
      send(() => 'suspect');
    }
    expect(rests()).toEqual([10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 100, 100]);
  });

  it('ends the trial with a good reply, and forgets old rests in time', async () => {
    const { send, rests } = rested();
    await seconds(10);
    for (const result of ['ok', 'down', 'ok']) send(() => result);
    await seconds(101);
    times(2, () => send(() => 'down'));
    expect(rests()).toEqual([10, 10]);
  });

  it('is not undone by an attempt from before the rest', async () => {
    const { straggler, resting } = rested();
    await seconds(10);
    straggler.release('down', 'anonymous');
    expect(resting()).toEqual([]);
  });

  it('goes on across a reload, with the new probe', async () => {
    const old = rested();
    const next = poolOf(MAIN_AND_SPARE, {}, { previous: old.pool });
    old.pool.close();
    expect(next.resting()).toEqual(['a']);
    await seconds(10);
    expect([next.resting(), old.probe.mock.calls.length]).toEqual([[], 0]);
  });

  it('is not waited for when a reload leaves nothing else', () => {
    expect(nameOf(poolOf({ a: {} }, {}, { previous: rested().pool }).take())).toBe('a');
  });

  it('is not needed when a reload points the deployment elsewhere', () => {
    const moved = { ...MAIN_AND_SPARE, a: { url: 'http://new.test/v1' } };
    expect(poolOf(moved, {}, { previous: rested().pool }).resting()).toEqual([]);
  });
});
