import { setFlagsFromString } from 'node:v8';
import { watchConfig } from '#config';
import { startGateway } from '../gateway.js';
import type { AddressOptions, SourceOptions } from './options.js';
import { closeOnSignal } from './signals.js';
import { loadSource } from './source.js';

export type ServeOptions = AddressOptions & SourceOptions;

export async function serve({ host, port, ...source }: ServeOptions): Promise<void> {
  // V8 would soon put some of each request's objects straight into the old generation, where they keep all its others
  // alive until a full collection.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // It listens for changes before it reads the config, so that none made during the start is missed.
  const reload = (): void => void starting.then((gateway) => gateway.reload()).catch(() => {});
  if (source.config) watchConfig(source.config, reload);
  process.on('SIGHUP', reload);
  const starting = startGateway({ load: () => loadSource(source), host, port });

  const gateway = await starting;
  gateway.metrics.includeProcess();
  closeOnSignal(() => gateway.drain());
}
