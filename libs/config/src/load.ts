import assert from 'node:assert';
import { dirname, resolve } from 'node:path';
import { type Adapter, SetupError } from '#core';
import { crossCheck } from './cross-checks.js';
import type { Config } from './config.js';
import { findCaFile, loadTemplates } from './referenced-files.js';
import { warnOfUnreadMasterKey } from './litellm/access.js';
import { fromLiteLlm } from './litellm/convert.js';
import { isLiteLlm } from './litellm/source.js';
import type { Loading } from './loading.js';
import { loadPlugins } from './plugins.js';
import { SettingsReader } from './reader.js';
import type { Environment } from './source/environment.js';
import { Problems } from './source/problems.js';
import { fromPlain, scalarOf, type Written } from './source/written.js';
import { readYaml } from './source/yaml.js';

interface Options {
  /** The built-in adapters. */
  adapters: readonly Adapter[];
  /** At a reload, the plugins that run. One whose module and options are the same is kept. */
  running?: Config['plugins'];
}

/** Reads and checks a config file, Telltale's or LiteLLM's. Rejects with one `SetupError` that lists every mistake. */
export async function loadConfig(
  file: string,
  { env = process.env, ...options }: Options & { env?: Environment },
): Promise<Config> {
  const problems = new Problems();
  const parsed = await readYaml(file);
  if (scalarOf(parsed.root)?.text === '') throw new SetupError(`${file} is empty; expected at least a list of models.`);
  const directory = dirname(file);
  if (isLiteLlm(parsed.root)) {
    const converted = await fromLiteLlm(parsed, problems, { env });
    return assemble(converted.root, problems, { ...options, env: converted.env, directory });
  }
  for (const place of parsed.repeated) problems.error(place, 'this is set twice; expected it once.');
  return assemble(parsed.root, problems, { ...options, env, directory });
}

/** The same for settings that were never in a file. Their text is taken as it is, with no `${NAME}` filled in. */
export function configFromObject(
  plain: unknown,
  { directory = '.', ...options }: Options & { directory?: string },
): Promise<Config> {
  return assemble(fromPlain(plain, { setting: '' }), new Problems(), { ...options, directory });
}

async function assemble(
  root: Written,
  problems: Problems,
  options: Options & { directory: string; env?: Environment },
): Promise<Config> {
  const reader = new SettingsReader(problems, options.env);
  const settings = reader.read(root);
  const directory = resolve(options.directory);
  const loading: Loading = { settings, directory, problems, placeOf: reader.placeOf.bind(reader) };

  const additions = await loadPlugins(loading, options.adapters, options.running);
  const templates = await loadTemplates(loading);
  await findCaFile(loading);
  crossCheck(loading, additions);
  warnOfUnreadMasterKey(loading, options.env);

  problems.throwIfAny();
  assert(additions);
  const { adapters, plugins, dialects } = additions;
  return { settings, adapters, plugins, dialects, templates, warnings: problems.warnings };
}
