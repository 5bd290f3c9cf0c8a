import { BUILT_IN_ADAPTERS } from '#adapters';
import { loadConfig, watchConfig } from '#config';
import { startGateway } from '../gateway.js';
import type { AddressOptions } from './options.js';
import { closeOnSignal } from './signals.js';

export interface ServeOptions extends AddressOptions {
  config: string;
}

export async function serve({ config: file, host, port }: ServeOptions): Promise<void> {
  const gateway = await startGateway({ load: () => loadConfig(file, { adapters: BUILT_IN_ADAPTERS }), host, port });
  const reload = (): void => void gateway.reload();
  gateway.metrics.includeProcess();
  watchConfig(file, reload);
  process.on('SIGHUP', reload);
  closeOnSignal(() => gateway.drain());
}
