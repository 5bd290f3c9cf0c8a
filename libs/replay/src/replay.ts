import assert from 'node:assert';
import { chatApi, PLAIN_APIS } from '#apis';
import {
  type Adapter,
  type ApiName,
  type ClientApi,
  type ClientRequest,
  type Fields,
  GatewayError,
  type Outcome,
  SetupError,
} from '#engine/protocol';
import { configFromObject } from '#config';
import { Cancellation, type Client, runExchange } from '#engine';
import { type Capture, type CapturedAttempt, Recorder } from '#engine/capture';
import { playBack } from './playback.js';
import { ProbeClient } from './probe-client.js';

const APIS: Partial<Record<ApiName, ClientApi>> = PLAIN_APIS;
/** This is large enough for any capture that a gateway can be set to keep. */
const MAX_BYTES = 256 * 1024 * 1024;
/** The recorder has the reply, so no client needs it. */
const NULL_CLIENT: Client = { isBehind: false, onCaughtUp() {}, onLeft() {}, start() {}, write() {}, end() {} };

/** A capture, narrowed to the attempt in question and those that followed it on the same model. */
export interface Case extends Capture {
  request: NonNullable<Capture['request']>;
  attempts: [CapturedAttempt, ...CapturedAttempt[]];
}

export interface Replayed {
  outcome: Outcome;
  /** This is the capture of the replay itself. */
  capture: Capture;
}

export interface ReplayOptions {
  adapters: readonly Adapter[];
  /** In seconds. */
  timeout: number;
}

export interface LiveServer {
  url: string;
  adapter: string;
  model: string;
  api_key?: string;
}

/** By default, the case starts at the first attempt with a finding, because earlier ones only got errors. */
export function caseOf(capture: Capture, number?: number): Case {
  const { request, attempts } = capture;
  if (!request) throw new SetupError('The request was larger than captures.max_bytes, and so was not kept.');
  const first =
    number === undefined
      ? (attempts.find(({ findings }) => findings.length > 0) ?? attempts[0])
      : attempts.find((attempt) => attempt.number === number);
  if (!first) {
    throw new SetupError(`There is no attempt ${number}. It has: ${attempts.map((one) => one.number).join(', ')}.`);
  }
  const later = attempts.filter((one) => one.number > first.number && one.setup.served === first.setup.served);
  return { ...capture, request, attempts: [first, ...later] };
}

/** Runs the recorded replies through this version's engine. */
export async function replay(subject: Case, options: ReplayOptions): Promise<Replayed> {
  const playback = await playBack(subject.attempts);
  try {
    return await run(subject, { url: playback.url }, { max_attempts: subject.attempts.length }, options);
  } finally {
    playback.close();
  }
}

/** Sends the request to a server, through this version's engine. */
export function replayLive(subject: Case, server: LiveServer, options: ReplayOptions): Promise<Replayed> {
  const isSameKind = server.adapter === subject.attempts[0].setup.adapter;
  return run(subject, { ...server, ...(!isSameKind && { transport: undefined }) }, {}, options);
}

async function run(subject: Case, server: Fields, limits: Fields, options: ReplayOptions): Promise<Replayed> {
  const { served, family, adapter, transport, extra_body, drop_fields, ...ofModel } = subject.attempts[0].setup;
  const deployments = [{ name: 'server', model: served, adapter, transport, extra_body, drop_fields, ...server }];
  const models = [{ ...ofModel, ...limits, name: served, family: family.name, capture: true, deployments }];
  const settings = { models, families: [family] };
  const config = await configFromObject(settings, { adapters: options.adapters }).catch((error: unknown) => {
    if (!(error instanceof SetupError)) throw error;
    throw new SetupError(`The capture's setup cannot be used. If it needs a plugin, add --config.\n${error.message}`);
  });

  const [model] = config.settings.models;
  const [deployment] = model?.deployments ?? [];
  assert(model && deployment);
  const client = new ProbeClient(config, { model, deployment, match: '*' }, options.timeout);
  try {
    const api = APIS[subject.api] ?? { ...chatApi, name: subject.api };
    const request = await decode(subject, api);
    const recorder = new Recorder(request, MAX_BYTES);
    const cancellation = new Cancellation();
    const router = client.routerFor({ api: api.name, body: request.body, cancellation, recorder });
    const result = await runExchange({
      request: recorder.watched(),
      api,
      client: NULL_CLIENT,
      router,
      cancellation,
      onUnexpected,
    });
    result.end();
    const capture = recorder.capture('probe', api.name, result);
    if (result.error && capture.attempts.length === 0) throw result.error;
    const version = await client.served.backend.version();
    for (const attempt of capture.attempts) attempt.server_version = version;
    return { outcome: result.summary.outcome(result.error), capture };
  } catch (error) {
    throw error instanceof GatewayError ? new SetupError(`The capture's request is refused: ${error.message}`) : error;
  } finally {
    await client.close();
  }
}

/** A capture holds a conversation in the chat form, whichever API the client used. */
async function decode({ request: body, thinking }: Case, api: ClientApi): Promise<ClientRequest> {
  const request = await api.decode(body, { requestId: 'probe', callerId: 'replay' });
  return request.route ? request : { ...request, thinking };
}

function onUnexpected(error: unknown): never {
  throw error;
}
