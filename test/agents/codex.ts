import type { Call } from '#simulator';
import { Agent, recipe } from './agent.js';

/** It keeps Codex from calling anyone else, or asking anything. */
const QUIET = `
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
`;

export class Codex extends Agent {
  /** `provider` is more lines for the provider's table, which ends the recipe. */
  constructor(origin: string, { model = 'qwen', provider = '' } = {}) {
    super(origin);
    this.configure('.codex/config.toml', QUIET + recipe('Codex').replace('"qwen"', `"${model}"`) + provider);
  }

  async do(...args: string[]) {
    const options = ['--json', '--skip-git-repo-check', '-s', 'workspace-write'];
    const { status, events } = await this.run('codex@0.177.3', ['exec', ...options, ...args]);
    const items = events.filter(({ type }) => type === 'item.completed').map(({ item }) => item);
    const said = (type: string): string[] => items.filter((item) => item.type === type).map((item) => item.text);
    return { status, events, answers: said('agent_message'), thoughts: said('reasoning') };
  }

  shell(cmd: string): Call {
    return { name: 'exec_command', arguments: { cmd } };
  }

  write(name: string, content: string): Call {
    const lines = content.replace(/^(?=.)/gm, '+');
    return this.shell(`apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${name}\n${lines}*** End Patch\nEOF`);
  }
}
