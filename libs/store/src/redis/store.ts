import type { Store } from '../store.js';
import { Connection, type RedisOptions } from './connection.js';
import { RedisDocuments } from './documents.js';
import { RedisKeys } from './keys.js';
import { Layout } from './layout.js';
import { RedisMeter } from './meter.js';

export async function redisStore(options: RedisOptions): Promise<Store> {
  const connection = new Connection(options);
  const layout = new Layout(options.prefix);
  await connection.firstTry();
  return {
    shared: true,
    get connected() {
      return connection.connected;
    },
    keys: new RedisKeys(connection, layout),
    meter: new RedisMeter(connection, layout),
    documents: new RedisDocuments(connection, layout),
    watch: (listener) => connection.watch(listener),
    close: () => connection.close(),
  };
}
