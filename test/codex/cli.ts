import assert from 'node:assert';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { temporaryFolder } from '../support/process.js';

interface Setup {
  /** The gateway's, with `/v1`. */
  url: string;
  model: string;
  key: string;
  /** More lines for the provider's table. */
  provider?: string;
}

/** The provider is as docs/clients.md has it. The rest keeps Codex from calling anyone else, or asking anything. */
const configOf = ({ url, model, provider = '' }: Setup) => `
model = "${model}"
model_provider = "telltale"
model_context_window = 65536
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.telltale]
name = "Telltale"
base_url = "${url}"
wire_api = "responses"
env_key = "TELLTALE_KEY"
request_max_retries = 0
${provider}
`;

/** The `codex` on PATH, with a home and a workspace that last as long as the test. */
export class Codex {
  readonly workspace = temporaryFolder();
  private readonly home = temporaryFolder();

  constructor(private readonly setup: Setup) {
    writeFileSync(join(this.home, 'config.toml'), configOf(setup));
  }

  /** Runs `codex exec` to its end, and fails if it tried to reach anything but loopback. */
  async exec(...args: string[]) {
    const { proxy, strays } = await deadEnd();
    const child = spawn('codex', ['exec', '--json', '--skip-git-repo-check', '-s', 'workspace-write', ...args], {
      cwd: this.workspace,
      stdio: ['ignore', 'pipe', 'pipe'],
      env: {
        PATH: process.env.PATH,
        HOME: this.home,
        CODEX_HOME: this.home,
        TELLTALE_KEY: this.setup.key,
        HTTP_PROXY: proxy,
        HTTPS_PROXY: proxy,
        NO_PROXY: '127.0.0.1',
      },
    });
    onTestFinished(() => void child.kill());
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    assert.deepEqual(strays, []);
    assert(stdout, stderr);
    const events = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const items = events.filter(({ type }) => type === 'item.completed').map(({ item }) => item);
    const said = (type: string) => items.filter((item) => item.type === type).map((item) => item.text);
    return { status, events, answers: said('agent_message'), thoughts: said('reasoning') };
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
