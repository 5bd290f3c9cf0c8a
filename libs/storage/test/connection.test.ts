import { expect, it, onTestFinished } from 'vitest';
import { openStore, type StoreOptions, type StoreState, StoreUnavailableError } from '#storage';
import { selfSigned } from '../../../test/support/certificate.js';
import { RedisServer } from '../../../test/support/redis.js';

const PATIENT = { timeout: 40_000 };

async function start(...args: Parameters<typeof RedisServer.start>) {
  const server = await RedisServer.start(...args);
  onTestFinished(() => server.stop());
  return server;
}

async function connect(redis: Omit<NonNullable<StoreOptions['redis']>, 'prefix'>) {
  const store = await openStore({ redis: { prefix: 't:', ...redis }, maxDocumentBytes: 1 });
  onTestFinished(() => store.close());
  const states: StoreState[] = [];
  store.watch((state) => states.push(state));
  const roundTrip = () => store.documents.put('id', 'text', 600).then(() => store.documents.get(['id']));
  return { store, states, roundTrip };
}

const { certificate, key } = selfSigned();

const tlsOnly = (port: number) => [
  'port 0',
  `tls-port ${port}`,
  `tls-cert-file ${certificate}`,
  `tls-key-file ${key}`,
  `tls-ca-cert-file ${certificate}`,
  'tls-auth-clients no',
  'tls-replication yes',
];

it('opens while Redis is down, fails with its own error, and connects when Redis comes', async () => {
  const server = await start();
  await server.kill();
  const { store, states, roundTrip } = await connect({ url: server.url });
  expect(states).toEqual([{ status: 'down', cause: 'ECONNREFUSED' }]);
  await expect(store.documents.get(['id'])).rejects.toThrow(StoreUnavailableError);
  await server.revive();
  await expect.poll(() => states.at(-1), PATIENT).toEqual({ status: 'up' });
  expect(await roundTrip()).toEqual(['text']);
});

it('gives up on a Redis that hangs, and comes back with it', async () => {
  const server = await start();
  const { store, states, roundTrip } = await connect({ url: server.url });
  server.freeze();
  await expect(roundTrip()).rejects.toThrow(StoreUnavailableError);
  expect(store.connected).toBe(false);
  expect(states.at(-1)).toEqual({ status: 'down', cause: 'ETIMEDOUT' });
  server.thaw();
  await expect.poll(roundTrip, PATIENT).toEqual(['text']);
});

it('does not take a stall of this process for a Redis that hangs', async () => {
  const { states, roundTrip } = await connect({ url: (await start()).url });
  // From here, the event loop runs its timers before it reads a socket.
  await new Promise((resolve) => setImmediate(resolve));
  const answer = roundTrip();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2000);
  expect(await answer).toEqual(['text']);
  expect(states).toEqual([{ status: 'up' }]);
});

it('reports a Redis that is out of memory', async () => {
  const server = await start(() => ['maxmemory 1']);
  const { states, roundTrip } = await connect({ url: server.url });
  await expect(roundTrip()).rejects.toThrow(StoreUnavailableError);
  expect(states.at(-1)).toEqual({ status: 'refusing', cause: 'OOM' });
});

it('takes the user, password and database from the URL, and names a wrong password', async () => {
  const server = await start(() => ['user gateway on >p@ss/word ~t:* +@all']);
  const as = (password: string) => connect({ url: `redis://gateway:${password}@127.0.0.1:${server.port}/3` });
  expect(await (await as('p%40ss%2Fword')).roundTrip()).toEqual(['text']);
  expect(await server.command('INFO', 'keyspace')).toMatch(/^# Keyspace\s+db3:\S+\s*$/);
  expect((await as('wrong')).states).toEqual([{ status: 'down', cause: 'WRONGPASS' }]);
});

it('speaks TLS, but only to a server that it can verify', async () => {
  const url = `rediss://127.0.0.1:${(await start(tlsOnly)).port}`;
  expect(await (await connect({ url, ca_file: certificate })).roundTrip()).toEqual(['text']);
  expect((await connect({ url })).states).toEqual([{ status: 'down', cause: 'DEPTH_ZERO_SELF_SIGNED_CERT' }]);
});

it('follows Sentinel to a new primary', async () => {
  const primary = await start(() => ['repl-diskless-sync-delay 0']);
  const replica = await start(() => [`replicaof 127.0.0.1 ${primary.port}`]);
  await expect.poll(() => replica.command('INFO', 'replication'), PATIENT).toContain('master_link_status:up');
  const sentinel = await start(
    () => [
      `sentinel monitor main 127.0.0.1 ${primary.port} 1`,
      'sentinel down-after-milliseconds main 1000',
      'sentinel failover-timeout main 3000',
    ],
    ['--sentinel'],
  );
  const { store, roundTrip } = await connect({
    url: 'redis://',
    sentinel: { master: 'main', hosts: [`127.0.0.1:${sentinel.port}`] },
  });
  await store.documents.put('before', 'kept', 600);
  await expect.poll(() => replica.command('EXISTS', 't:document:before'), PATIENT).toBe(1);
  await expect.poll(() => sentinel.command('SENTINEL', 'REPLICAS', 'main'), PATIENT).toHaveLength(1);

  await primary.kill();
  await expect.poll(roundTrip, PATIENT).toEqual(['text']);
  expect(await store.documents.get(['before'])).toEqual(['kept']);
});

it('reaches Sentinel and its primary over TLS, each with its own password', async () => {
  const primary = await start((port) => [...tlsOnly(port), 'requirepass data']);
  const sentinel = await start(
    (port) => [
      ...tlsOnly(port),
      'requirepass watch',
      `sentinel monitor main 127.0.0.1 ${primary.port} 1`,
      'sentinel auth-pass main data',
    ],
    ['--sentinel'],
  );
  const { roundTrip } = await connect({
    url: 'rediss://:data@127.0.0.1',
    ca_file: certificate,
    sentinel: { master: 'main', hosts: [`127.0.0.1:${sentinel.port}`], password: 'watch' },
  });
  await expect.poll(roundTrip, PATIENT).toEqual(['text']);
});
