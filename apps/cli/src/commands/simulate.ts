import { SERVER_NAMES, startAllSimulators } from '#simulator';
import { startTraffic } from '../demo/traffic.js';
import { cannotListen } from '../../../gateway/src/listening.js';
import { closeOnSignal } from './exit.js';
import type { AddressOptions } from './options.js';
import { print } from './output.js';

export interface SimulateOptions extends AddressOptions {
  traffic?: string;
}

export async function simulate({ host, port, traffic: url }: SimulateOptions): Promise<void> {
  const simulators = await startAllSimulators({ host, port }).catch((error: unknown) =>
    cannotListen(host, port, error),
  );
  const onResult = (model: string, result: string): void => print(`${model} ${result}`);
  const stopTraffic = url ? startTraffic({ url, key: process.env['TELLTALE_MASTER_KEY'], onResult }) : undefined;
  closeOnSignal(async () => {
    await stopTraffic?.();
    await simulators.close();
  });
  print(...SERVER_NAMES.map((name) => `${simulators.origin}/${name}/v1`));
}
