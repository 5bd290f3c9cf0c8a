import { afterAll, beforeAll, describe, onTestFinished } from 'vitest';
import { type LiveServer, liveServer } from '../live/server.js';
import type { Running } from './processes.js';
import { Recording } from './recording.js';
import { SET_UP_NAMES, SET_UPS } from './set-ups.js';
import { conformance } from './suite.js';
import { forwardTo, Tap } from './tap.js';

const { LIVE_URL, LIVE_RECORD, SERVERS } = process.env;
const chosen = SERVERS?.split(',') ?? SET_UP_NAMES;
const unknown = chosen.find((name) => !(name in SET_UPS));
if (unknown) throw new Error(`There is no set-up "${unknown}". Choose from: ${SET_UP_NAMES.join(', ')}.`);

describe.each(LIVE_URL ? [] : SET_UP_NAMES.filter((name) => chosen.includes(name)))('%s', (name) => {
  const { adapter, model, start } = SET_UPS[name];
  const recording = new Recording();
  let server: Running | undefined;
  beforeAll(async () => void (server = await start()));
  afterAll(() => {
    server?.stop();
    if (LIVE_RECORD && server) recording.write(name);
  });

  conformance(name, async (title) => {
    const tap = await Tap.open(forwardTo(server?.url ?? ''));
    onTestFinished(() => recording.add(title, tap.exchanges));
    return { tap, deployment: { adapter, model }, puppet: server?.puppet };
  });
});

describe.each(LIVE_URL ? ['yours' as const] : [])('%s', (name) => {
  let server: LiveServer;
  beforeAll(async () => void (server = await liveServer()));
  conformance(name, async () => ({
    tap: await Tap.open(forwardTo(server.deployment.url)),
    deployment: server.deployment,
  }));
});
