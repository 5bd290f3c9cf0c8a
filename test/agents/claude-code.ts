import { join } from 'node:path';
import type { Call } from '#simulator';
import { Agent, KEY, recipe } from './agent.js';

const QUIET = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', DISABLE_TELEMETRY: '1', DISABLE_AUTOUPDATER: '1' };

interface Settings {
  env: Record<string, string>;
  permissions?: object;
}

export class ClaudeCode extends Agent {
  /** `edit` departs from the recipe. */
  constructor(origin: string, edit = (settings: Settings): Settings => settings) {
    super(origin);
    this.configure('.claude/settings.json', JSON.stringify(edit(JSON.parse(recipe('Claude Code')))));
  }

  async do(task: string, ...more: string[]) {
    const options = ['--output-format', 'stream-json', '--verbose', '--permission-mode', 'acceptEdits'];
    const args = ['-p', task, ...options, ...more, '--allowedTools', 'Bash,WebSearch'];
    const { status, events } = await this.run('claude@2.1.358', args, { ...QUIET, ANTHROPIC_AUTH_TOKEN: KEY });
    const blocks = events.filter(({ type }) => type === 'assistant').flatMap(({ message }) => message.content);
    return { status, events, answers: blocks.flatMap((block): string[] => block.text ?? []) };
  }

  shell(command: string): Call {
    return { name: 'Bash', arguments: { command } };
  }

  write(name: string, content: string): Call {
    return { name: 'Write', arguments: { file_path: join(this.workspace, name), content } };
  }
}
