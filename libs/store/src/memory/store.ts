import type { Store } from '../store.js';
import { MemoryDocuments } from './documents.js';
import { MemoryKeys } from './keys.js';
import { MemoryMeter } from './meter.js';

export function memoryStore(maxDocumentBytes: number): Store {
  const meter: MemoryMeter = new MemoryMeter((id) => keys.peek(id));
  const keys = new MemoryKeys((id) => meter.forget(id));
  return {
    shared: false,
    connected: true,
    keys,
    meter,
    documents: new MemoryDocuments(maxDocumentBytes),
    watch() {},
    async close() {},
  };
}
