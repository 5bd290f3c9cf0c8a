import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { watchConfig } from '#config';
import { folderWith } from './support.js';

const PATIENTLY = { timeout: 20_000 };

function watch(file) {
  const seen: string[] = [];
  const stop = watchConfig(file, () => seen.push(readFileSync(file, 'utf8')), 5);
  onTestFinished(stop);
  return { seen, stop };
}

describe('watchConfig', () => {
  it('follows writes in place, renames, and a file that was gone for a while', async () => {
    const file = join(folderWith({ 'c.yaml': 'a' }), 'c.yaml');
    const { seen } = watch(file);
    writeFileSync(file, 'b');
    await expect.poll(() => seen, PATIENTLY).toEqual(['b']);
    writeFileSync(`${file}~`, 'c');
    renameSync(`${file}~`, file);
    await expect.poll(() => seen, PATIENTLY).toEqual(['b', 'c']);
    rmSync(file);
    await sleep(30);
    writeFileSync(file, 'd');
    await expect.poll(() => seen, PATIENTLY).toEqual(['b', 'c', 'd']);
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
    const { seen } = watch(join(folder, 'c.yaml'));
    publish('two');
    await expect.poll(() => seen, PATIENTLY).toEqual(['two']);
    publish('three');
    await expect.poll(() => seen, PATIENTLY).toEqual(['two', 'three']);
  });

  it('is quiet about a save that changes nothing, and once stopped', async () => {
    const file = join(folderWith({ 'c.yaml': 'a' }), 'c.yaml');
    const [stopped, running] = [watch(file), watch(file)];
    stopped.stop();
    writeFileSync(file, 'a');
    await sleep(30);
    writeFileSync(file, 'b');
    await expect.poll(() => running.seen, PATIENTLY).toEqual(['b']);
    expect(stopped.seen).toEqual([]);
  });
});
