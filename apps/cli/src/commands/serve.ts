import { setFlagsFromString } from 'node:v8';
import { watchConfig } from '#config';
import { startGateway } from '../../../gateway/src/gateway.js';
import { closeOnSignal } from './exit.js';
import type { AddressOptions, SourceOptions } from './options.js';
import { loadSource } from './source.js';

export type ServeOptions = AddressOptions & SourceOptions;

/** These are set once, at launch. The measurements are in docs/benchmark.md. */
const V8_FLAGS = [
  // Pretenured objects would keep the rest of their request alive until a full collection.
  '--no-allocation-site-pretenuring',
  // For a collection of one millisecond, waking other threads costs more than it saves.
  '--no-parallel-scavenge',
  // On a large machine, V8 would let the heap grow to four times its live size between full collections.
  '--heap-growing-percent=50',
];

export async function serve({ host, port, ...source }: ServeOptions): Promise<void> {
  for (const flag of V8_FLAGS) setFlagsFromString(flag);
  // It listens for changes before it reads the config, so that none made during the start is missed.
  const reload = (): void => void starting.then((gateway) => gateway.reload()).catch(() => {});
  if (source.config) watchConfig(source.config, reload);
  process.on('SIGHUP', reload);
  const starting = startGateway({ load: (running) => loadSource(source, running), host, port });

  const gateway = await starting;
  gateway.metrics.includeProcess();
  closeOnSignal(() => gateway.drain());
}
