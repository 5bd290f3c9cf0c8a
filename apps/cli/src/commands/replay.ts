import { readFile, stat, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { BUILT_IN_ADAPTERS } from '#engine/backends/adapters';
import { loadConfig } from '#config';
import { type Adapter, fieldsOf, SetupError, someOf, textOf, writeJson } from '#engine/protocol';
import { configForBackend } from '../doctor/index.js';
import type { Capture } from '#engine/capture';
import { whileStarted } from '#plugins';
import {
  type Case,
  caseOf,
  curlLine,
  type LiveServer,
  readCapture,
  redact,
  replay,
  replayLive,
  serverLine,
  verdictOn,
} from '#replay';
import { fetchCapture } from './fetch-capture.js';
import { endWithOutput } from './exit.js';
import { print } from './output.js';
import { describe } from './replay-output.js';

export interface ReplayCommandOptions {
  gateway: string;
  key?: string;
  backend?: string;
  backendKey?: string;
  model?: string;
  config?: string;
  attempt?: number;
  timeout: number;
  redact?: boolean;
  out?: string;
}

/** A longer body goes into a file, and not into the `curl` command. */
const MAX_INLINE_CHARS = 4000;

export async function replayCommand(source: string, options: ReplayCommandOptions): Promise<void> {
  endWithOutput();
  if (options.out !== undefined && !options.redact) throw new SetupError('--out names the copy that --redact writes.');
  if (options.model !== undefined && !options.backend) throw new SetupError('--model names a model of --backend.');
  const { capture, name } = await load(source, options);
  const original = caseOf(capture, options.attempt);
  const config =
    options.config === undefined ? undefined : await loadConfig(options.config, { adapters: BUILT_IN_ADAPTERS });
  const adapters = config ? [...config.adapters.values()] : BUILT_IN_ADAPTERS;
  await whileStarted(config?.plugins ?? [], () => run(name, original, adapters, options));
}

async function run(
  name: string,
  original: Case,
  adapters: readonly Adapter[],
  options: ReplayCommandOptions,
): Promise<void> {
  const how = { adapters, timeout: options.timeout };
  const server = options.backend && (await liveServer(options.backend, original, how.adapters, options));

  // With --redact, nothing that is printed or sent holds the original's words.
  const { outcome, capture } = await (options.redact ? redact(original, how) : replay(original, how));
  const subject = options.redact ? caseOf(capture, 1) : original;
  print(...describe({ outcome, capture }, 'The server sent', 'Telltale now delivers'));
  if (original.attempts.some(({ cut }) => cut)) print('A reply was longer than captures.max_bytes, and is cut here.');
  print(verdictOn(original, capture, options.redact ? 'in the redacted copy' : 'in the recorded reply'));

  const live = server ? await replayLive(subject, server, how) : undefined;
  if (live) {
    print('', ...describe(live, 'The live server sent', 'Telltale delivers'));
    print(verdictOn(original, live.capture, 'on the live server'));
  }
  if (options.redact) await report(subject, live?.capture ?? subject, options.out ?? copyName(name));
}

/** Writes the copy, and prints the details that the server's maintainers will ask for. */
async function report(copy: Case, { attempts: [latest = copy.attempts[0]] }: Capture, file: string): Promise<void> {
  await write(file, `${JSON.stringify(copy, undefined, 2)}\n`);
  const body = writeJson(latest.request);
  const bodyFile = body.length > MAX_INLINE_CHARS ? `${file.replace(/\.json$/, '')}.request.json` : undefined;
  if (bodyFile) await write(bodyFile, body);
  print(
    '',
    `Wrote ${file}. For the report:`,
    '',
    serverLine(latest),
    curlLine(latest.route, bodyFile ? `@${bodyFile}` : body),
  );
}

/** The copy's file is named after `name`, and the `curl` line may show it. So it is never the client's own id. */
async function load(
  source: string,
  { gateway, key }: ReplayCommandOptions,
): Promise<{ capture: Capture; name: string }> {
  if (source === '-') return { capture: readCapture(await buffer(process.stdin), 'Standard input'), name: 'capture' };
  const found = await stat(source).catch(() => undefined);
  if (found?.isDirectory()) throw new SetupError(`${source} cannot be read: it is a directory, not a file.`);
  if (found)
    return { capture: readCapture(await readFile(source).catch(cannot('read', source)), source), name: source };
  if (/^[.~/]|\\|\.(?:json|txt)$/i.test(source))
    throw new SetupError(`${source} cannot be read: there is no such file.`);
  const capture = await fetchCapture(source.trim(), gateway.replace(/\/v1$/, ''), key?.trim());
  return { capture, name: capture.id };
}

/** Chooses the capture's model on that server, or else the server's only model. */
async function liveServer(
  address: string,
  { attempts: [{ setup }] }: Case,
  adapters: readonly Adapter[],
  { model, backendKey }: ReplayCommandOptions,
): Promise<LiveServer> {
  const { models } = (await configForBackend(address, { adapters, key: backendKey?.trim() || undefined })).settings;
  const names = models.map(({ name }) => name);
  const isListed = models.some(({ name, aliases }) => [name, ...aliases].includes(setup.served));
  const chosen = model ?? (isListed ? setup.served : names.length === 1 ? names[0] : undefined);
  const deployment = models[0]?.deployments[0];
  if (!chosen || !deployment) {
    throw new SetupError(`The server does not list the capture's model. Choose with --model from: ${someOf(names)}.`);
  }
  return { url: deployment.url, adapter: deployment.adapter, api_key: deployment.api_key, model: chosen };
}

function copyName(name: string): string {
  return `${basename(name).replace(/\.(?:json|txt)$/i, '')}.redacted.json`;
}

function write(file: string, text: string): Promise<void> {
  return writeFile(file, text).catch(cannot('written', file));
}

function cannot(verb: string, file: string): (error: unknown) => never {
  return (error) => {
    throw new SetupError(`${file} cannot be ${verb} (${textOf(fieldsOf(error)['code'])}).`);
  };
}
