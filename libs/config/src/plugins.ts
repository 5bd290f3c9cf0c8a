import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { resolve as resolveImport } from 'import-meta-resolve';
import { type Adapter, fieldsOf, isFields, type Plugin, PLUGIN_API_VERSION } from '#core';
import { nearest } from '#validation';
import type { Loading } from './loading.js';
import { messageOf } from './source/text-file.js';

/** The built-in adapters and those of the plugins; `undefined` if a plugin does not fit. */
export async function loadAdapters(
  { settings, directory, problems, placeOf }: Loading,
  builtIn: readonly Adapter[],
): Promise<Map<string, Adapter> | undefined> {
  const adapters = new Map(builtIn.map((adapter) => [adapter.name, adapter]));
  let complete = true;
  for (const [at, name] of settings.plugins.entries()) {
    const place = placeOf(settings, 'plugins', at);
    try {
      for (const adapter of name ? await importAdapters(name, directory) : []) {
        if (adapters.has(adapter.name)) throw new Error(`there is already an adapter "${adapter.name}"`);
        adapters.set(adapter.name, adapter);
        for (const member of Object.keys(adapter).filter((key) => !(key in MEMBERS))) {
          const meant = nearest(member, Object.keys(MEMBERS));
          if (meant) {
            problems.warn(place, `"${member}" of the adapter "${adapter.name}" is not used. Did you mean "${meant}"?`);
          }
        }
      }
    } catch (error) {
      complete = false;
      problems.error(place, `the plugin "${name}" cannot be used: ${messageOf(error).replace(/\.$/, '')}.`);
    }
  }
  return complete ? adapters : undefined;
}

async function importAdapters(name: string, directory: string): Promise<readonly Adapter[]> {
  const plugin = fieldsOf(await import(locate(name, directory)))['default'];
  if (!isFields(plugin)) throw new Error('expected a default export of { apiVersion, adapters }');
  const { apiVersion, adapters } = plugin;
  if (apiVersion !== PLUGIN_API_VERSION) {
    throw new Error(`its apiVersion is ${JSON.stringify(apiVersion)}, and this gateway's is ${PLUGIN_API_VERSION}`);
  }
  if (!Array.isArray(adapters)) throw new Error('expected "adapters" to be an array');
  adapters.forEach((adapter, at) => {
    for (const [member, [expected, fits]] of Object.entries(MEMBERS)) {
      const value = fieldsOf(adapter)[member];
      if (value === undefined && member !== 'name') continue;
      if (!fits(value)) throw new Error(`expected adapters[${at}].${member} to be ${expected}`);
    }
  });
  return adapters as Plugin['adapters'];
}

/** A package is looked for from the config file's folder first, then beside the gateway. */
function locate(name: string, directory: string): string {
  const path = resolve(directory, name);
  if (/^[./]/.test(name) || (/\.[cm]?js$/.test(name) && existsSync(path))) {
    if (!existsSync(path)) throw new Error(`there is no file ${path}`);
    return pathToFileURL(path).href;
  }
  try {
    return resolveImport(name, pathToFileURL(`${directory}/`).href);
  } catch {
    return name;
  }
}

type Test = (value: unknown) => boolean;

const isText: Test = (value) => typeof value === 'string' && value !== '';
const isFunction: Test = (value) => typeof value === 'function';
const isRule: Test = (value) => isFields(value) && isText(value['name']) && isFunction(value['apply']);
const isConcession: Test = (value) => isRule(value) && fieldsOf(value)['refusal'] instanceof RegExp;
const arrayOf =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);
const objectOf =
  (test: Test): Test =>
  (value) =>
    isFields(value) && Object.values(value).every(test);

const MEMBERS: Record<keyof Adapter, [expected: string, fits: Test]> = {
  name: ['a string', isText],
  rules: ['an array of { name, apply }', arrayOf(isRule)],
  routeRules: ['an object of arrays of { name, apply }', objectOf(arrayOf(isRule))],
  concessions: ['an array of { name, refusal, apply }', arrayOf(isConcession)],
  controls: ['an array of strings', arrayOf(isText)],
  stages: ['an array of functions', arrayOf(isFunction)],
  assumes: ['an object', isFields],
  mayBeStrict: ['true or false', (value) => typeof value === 'boolean'],
  stopField: ['a string', isText],
  healthPath: ['a path that starts with /', (value) => typeof value === 'string' && value.startsWith('/')],
  versionPath: ['a path that starts with /', (value) => typeof value === 'string' && value.startsWith('/')],
  defaultTransport: ['a function', isFunction],
  needsChat: ['a function', isFunction],
  hidesUnfinishedCalls: ['a function', isFunction],
  failureIn: ['a function', isFunction],
  continuation: ['a function', isFunction],
  forceCalls: ['a function', isFunction],
  readError: ['a function', isFunction],
  renderPrompt: ['a function', isFunction],
  recognises: ['a function', isFunction],
  cures: ['an object of strings', objectOf(isText)],
};
