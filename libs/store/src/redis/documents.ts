import { type Documents, wholeMilliseconds } from '../documents.js';
import { FORMAT_VERSION } from '../errors.js';
import type { Connection } from './connection.js';
import { checkVersion, type Layout } from './layout.js';

/** Each is a string: the format version, a colon, and the text. */
export class RedisDocuments implements Documents {
  constructor(
    private readonly connection: Connection,
    private readonly layout: Layout,
  ) {}

  async put(id: string, text: string, ttl: number): Promise<boolean> {
    const record = `${FORMAT_VERSION}:${text}`;
    await this.connection.run((redis) => redis.set(this.layout.document(id), record, 'PX', wholeMilliseconds(ttl)));
    return true;
  }

  async get(ids: readonly string[]): Promise<(string | undefined)[]> {
    if (ids.length === 0) return [];
    const records = await this.connection.run((redis) => redis.mget(ids.map(this.layout.document)));
    return records.map((record) => {
      if (record === null) return undefined;
      const colon = record.indexOf(':');
      checkVersion(record.slice(0, colon));
      return record.slice(colon + 1);
    });
  }

  async extend(ids: readonly string[], ttl: number): Promise<void> {
    const names = ids.map(this.layout.document);
    await this.connection.run((redis) => Promise.all(names.map((name) => redis.pexpire(name, wholeMilliseconds(ttl)))));
  }

  async delete(id: string): Promise<boolean> {
    return (await this.connection.run((redis) => redis.del(this.layout.document(id)))) > 0;
  }
}
