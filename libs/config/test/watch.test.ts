import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { watchConfig } from '#config';
import { folderWith } from './support.js';

function watch(file) {
  const seen: string[] = [];
  const stop = watchConfig(file, () => seen.push(readFileSync(file, 'utf8')), 5);
  onTestFinished(stop);
  return { seen, stop, expectSeen: (...all) => expect.poll(() => seen, { timeout: 20_000 }).toEqual(all) };
}

describe('watchConfig', () => {
  it('follows writes in place, renames, and a file that was gone for a while', async () => {
    const file = join(folderWith({ 'c.yaml': 'a' }), 'c.yaml');
    const { expectSeen } = watch(file);
    writeFileSync(file, 'b');
    await expectSeen('b');
    writeFileSync(`${file}~`, 'c');
    renameSync(`${file}~`, file);
    await expectSeen('b', 'c');
    rmSync(file);
    await sleep(30);
    writeFileSync(file, 'd');
    await expectSeen('b', 'c', 'd');
  });

  it("follows a ConfigMap's swaps", async () => {
    const folder = folderWith({});
    const publish = (version) => {
      mkdirSync(join(folder, version));
      writeFileSync(join(folder, version, 'c.yaml'), version);
      symlinkSync(version, join(folder, '..data_tmp'));
      renameSync(join(folder, '..data_tmp'), join(folder, '..data'));
    };
    publish('one');
    symlinkSync('..data/c.yaml', join(folder, 'c.yaml'));
    const { expectSeen } = watch(join(folder, 'c.yaml'));
    publish('two');
    await expectSeen('two');
    publish('three');
    await expectSeen('two', 'three');
  });

  it('is quiet about a save that changes nothing, and once stopped', async () => {
    const file = join(folderWith({ 'c.yaml': 'a' }), 'c.yaml');
    const [stopped, running] = [watch(file), watch(file)];
    stopped.stop();
    writeFileSync(file, 'a');
    await sleep(30);
    writeFileSync(file, 'b');
    await running.expectSeen('b');
    expect(stopped.seen).toEqual([]);
  });
});
