import { once } from 'node:events';
import { expect, it } from 'vitest';
import { askInTurn } from '../support/ask.js';
import { deploy } from '../support/gateway.js';
import { GatewayProcess, writeConfig } from '../support/process.js';

it.each(['pause', 'destroy'] as const)(
  'drops lines, counts them and still exits, after its reader calls %s',
  async (end) => {
    // Each line names the key, so a few hundred fill the buffer.
    const auth = { keys: [{ name: 'n'.repeat(50_000), key: 'sk-key' }] };
    const models = [{ name: 'm', deployments: [(await deploy('a')).deployment] }];
    const gateway = await GatewayProcess.serve(['--config', writeConfig({ models, auth, log: { level: 'debug' } })]);
    gateway.child.stdout![end]();
    expect(new Set(await askInTurn(gateway, 150, { key: 'sk-key' }))).toEqual(new Set(['a']));
    expect(await gateway.metric('telltale_log_lines_dropped_total')).toBeGreaterThan(30);
    gateway.child.kill('SIGTERM');
    expect(await once(gateway.child, 'exit')).toEqual([0, null]);
  },
);
