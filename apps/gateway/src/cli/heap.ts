// V8's garbage collector, fitted to a gateway. The measurements are in docs/benchmark.md.
import type { Server } from 'node:net';
import { setFlagsFromString } from 'node:v8';

const CROWD = 500;
/** Zero leaves it to V8, which lets the heap grow to four times what is alive. */
const GROWTH_PERCENT = { crowded: 20, otherwise: 0 };

export function tuneCollector(): void {
  // V8 would soon put some of each request's objects straight into the old generation, where they keep all its others
  // alive until a full collection.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Threads that share a collection of a millisecond spend more on waking each other than they save.
  setFlagsFromString('--no-parallel-scavenge');
}

/** Collecting early costs CPU time, which is worth it only once open streams make up most of the heap. */
export function limitHeapWhenCrowded(server: Server): void {
  let connections = 0;
  const growBy = (percent: number): void => setFlagsFromString(`--heap-growing-percent=${percent}`);
  const onClose = (): void => {
    if (connections-- === CROWD) growBy(GROWTH_PERCENT.otherwise);
  };
  server.on('connection', (socket) => {
    if (++connections === CROWD) growBy(GROWTH_PERCENT.crowded);
    socket.on('close', onClose);
  });
}
