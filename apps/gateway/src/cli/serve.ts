import { watchConfig } from '#config';
import { startGateway } from '../gateway.js';
import type { AddressOptions, SourceOptions } from './options.js';
import { closeOnSignal } from './signals.js';
import { loadSource } from './source.js';

export type ServeOptions = AddressOptions & SourceOptions;

export async function serve({ host, port, ...source }: ServeOptions): Promise<void> {
  const gateway = await startGateway({ load: () => loadSource(source), host, port });
  const reload = (): void => void gateway.reload();
  gateway.metrics.includeProcess();
  if (source.config) watchConfig(source.config, reload);
  process.on('SIGHUP', reload);
  closeOnSignal(() => gateway.drain());
}
