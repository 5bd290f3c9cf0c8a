import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, inject, vi } from 'vitest';
import { program } from '../../../scripts/programs.mjs';

const started: Running[] = [];
afterAll(() => Promise.all(started.map((one) => one.stop('SIGKILL'))));

/** Tries until `check` stops throwing. Unlike `expect.poll`, it also works in a hook. */
export const eventually = <Result>(check: () => Result) => vi.waitFor(check, { timeout: 120_000, interval: 200 });

/** A process that ends with its test file at the latest. */
export class Running {
  /** Standard output and error so far. */
  output = '';
  readonly status: Promise<number | null>;
  private readonly child: ChildProcess;

  constructor(command: string, args: string[], options: SpawnOptions = {}) {
    this.child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    for (const stream of [this.child.stdout, this.child.stderr]) stream.on('data', (data) => (this.output += data));
    this.status = once(this.child, 'close').then(([status]) => status);
    started.push(this);
  }

  /** Waits until `check` stops throwing. Fails at once, with the output, if the process ends first. */
  async until(check: () => unknown): Promise<this> {
    const hasEnded = () => this.child.exitCode !== null;
    await eventually(() => hasEnded() || check());
    if (hasEnded()) throw new Error(`${this.child.spawnfile} ended:\n${this.output}`);
    return this;
  }

  answers(url: string): Promise<this> {
    return this.until(async () => {
      const { ok, status } = await fetch(url);
      if (!ok) throw new Error(`${url} answers ${status}.`);
    });
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.child.kill(signal);
    return this.status;
  }
}

/** Runs one of the real programs to its end. */
export async function run(name: string, args: string[], options?: SpawnOptions) {
  const running = new Running(program(name), args, options);
  return { status: await running.status, output: running.output };
}

/** A loopback address that nothing else uses, so that a server can have its usual port. */
export const ownAddress = () => `127.${randomInt(1, 255)}.${randomInt(255)}.${randomInt(1, 255)}`;

/** A new folder with these files. It is inside the image, as a mount would be, and is removed with it. */
export function folderWith(files: Record<string, string> = {}): string {
  const folder = mkdtempSync(join(inject('image').root, 'mount-'));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}
