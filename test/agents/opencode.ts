import { join } from 'node:path';
import type { Call } from '#simulator';
import { Agent, recipe } from './agent.js';

/** Else it fetches updates, a list of models, language servers and a package for plugins. */
const QUIET = {
  OPENCODE_DISABLE_AUTOUPDATE: '1',
  OPENCODE_DISABLE_MODELS_FETCH: '1',
  OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
  OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
  npm_config_offline: 'true',
};

export class Opencode extends Agent {
  constructor(origin: string) {
    super(origin);
    this.configure('.config/opencode/opencode.json', recipe('opencode'));
  }

  async do(task: string) {
    const { status, events } = await this.run('opencode@1.19.5', ['run', '--pure', '--format', 'json', task], QUIET);
    return { status, answers: events.filter(({ type }) => type === 'text').map(({ part }): string => part.text) };
  }

  shell(command: string): Call {
    return { name: 'bash', arguments: { command, description: 'Runs a command' } };
  }

  write(name: string, content: string): Call {
    return { name: 'write', arguments: { filePath: join(this.workspace, name), content } };
  }
}
