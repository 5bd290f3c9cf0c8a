import { SERVER_NAMES, startAllSimulators } from '#simulator';
import { cannotListen } from '../listening.js';
import type { AddressOptions } from './options.js';
import { closeOnSignal } from './signals.js';

export async function simulate({ host, port }: AddressOptions): Promise<void> {
  const simulators = await startAllSimulators({ host, port }).catch(cannotListen(host, port));
  closeOnSignal(() => simulators.close());
  process.stdout.write(SERVER_NAMES.map((name) => `${simulators.origin}/${name}/v1\n`).join(''));
}
