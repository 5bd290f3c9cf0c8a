import { LRUCache } from 'lru-cache';
import { type Documents, wholeMilliseconds } from '../documents.js';

/** Roughly what the cache spends on an entry, so that many small documents are bounded too. */
const ENTRY_BYTES = 256;

export class MemoryDocuments implements Documents {
  /** Buffers, since their size is exact and they stay out of the heap. */
  private readonly cache: LRUCache<string, Buffer>;

  constructor(maxBytes: number) {
    this.cache = new LRUCache({ maxSize: maxBytes, sizeCalculation: (bytes) => bytes.length + ENTRY_BYTES });
  }

  async put(id: string, text: string, ttl: number): Promise<boolean> {
    // `Buffer.from` would hand out a slice of a shared pool, and keep all of the pool alive.
    const bytes = Buffer.alloc(Buffer.byteLength(text));
    bytes.write(text);
    return this.cache.set(id, bytes, { ttl: wholeMilliseconds(ttl) }).has(id);
  }

  async get(ids: readonly string[]): Promise<(string | undefined)[]> {
    return ids.map((id) => this.cache.get(id)?.toString());
  }

  async extend(ids: readonly string[], ttl: number): Promise<void> {
    for (const id of ids) {
      const bytes = this.cache.get(id);
      if (bytes) this.cache.set(id, bytes, { ttl: wholeMilliseconds(ttl) });
    }
  }

  async delete(id: string): Promise<boolean> {
    return this.cache.has(id) && this.cache.delete(id);
  }
}
