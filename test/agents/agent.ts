import assert from 'node:assert';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Call } from '#simulator';
import { program } from '../../scripts/programs.mjs';
import { temporaryFolder } from '../support/process.js';

export const KEY = 'sk-agent-0123456789abcdef';
const MANUAL = readFileSync(new URL('../../docs/clients.md', import.meta.url), 'utf8');

/** The first code block under a heading of docs/clients.md, so that what is tested is what the manual says. */
export function recipe(heading: string): string {
  const block = new RegExp(`^#+ ${heading}\\n[^]*?^\`\`\`\\w+\\n([^]*?)^\`\`\``, 'm').exec(MANUAL)?.[1];
  assert(block, `The manual has no recipe under "${heading}".`);
  return block;
}

export interface Outcome {
  status: number | null;
  /** What it showed of the model's words, a message each. */
  answers: string[];
}

/** A real coding agent, with a home and a workspace that last as long as the test, and none of this environment. */
export abstract class Agent {
  readonly workspace = temporaryFolder();
  protected readonly home = temporaryFolder();

  /** `origin` is the gateway's. */
  constructor(private readonly origin: string) {}

  /** Works on the task to its end. */
  abstract do(task: string): Promise<Outcome>;
  /** A call of its tool for shell commands. */
  abstract shell(command: string): Call;
  /** A call that makes a file in the workspace. */
  abstract write(name: string, content: string): Call;

  read(name: string): string {
    return readFileSync(join(this.workspace, name), 'utf8');
  }

  protected configure(path: string, content: string): void {
    const file = join(this.home, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content.replaceAll('http://127.0.0.1:4000', this.origin));
  }

  /** Returns the JSON lines that it prints, and fails if it tried to reach anything but loopback. */
  protected async run(name: string, args: string[], env: Record<string, string> = {}) {
    const { proxy, strays } = await deadEnd();
    const child = spawn(program(name), args, {
      cwd: this.workspace,
      stdio: ['ignore', 'pipe', 'pipe'],
      env: {
        PATH: [dirname(process.execPath), '/usr/bin', '/bin'].join(':'),
        HOME: this.home,
        TMPDIR: temporaryFolder(),
        TELLTALE_KEY: KEY,
        HTTP_PROXY: proxy,
        HTTPS_PROXY: proxy,
        NO_PROXY: '127.0.0.1',
        ...env,
      },
    });
    onTestFinished(() => void child.kill());
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    assert.deepEqual(strays, []);
    assert(stdout, stderr);
    const lines = stdout.trim().split('\n');
    return { status: status as number | null, events: lines.map((line) => JSON.parse(line)) };
  }
}

/** A proxy that notes what it is asked for, and forwards nothing. */
async function deadEnd() {
  const strays: unknown[] = [];
  const refuse = ({ url, socket }: IncomingMessage) => {
    strays.push(url);
    socket.destroy();
  };
  const server = createServer(refuse).on('connect', refuse).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return { proxy: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, strays };
}
