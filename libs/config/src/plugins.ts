import { type Adapter, type CallForm, FINDING_KINDS } from '#core';
import { DIALECT_NAMES } from '#families';
import { addAdapters, addedKinds, extendAdapters, type LoadedPlugin, loadPlugin, unknownMembers } from '#plugins';
import { nearest } from '#validation';
import type { Config } from './config.js';
import { checkCallForms, type Loading, requireKnown } from './loading.js';
import { SettingsReader } from './reader.js';
import { type FamilySettings, PluginMarkup, PluginSettings } from './settings/index.js';
import { messageOf } from './source/text-file.js';
import { fromPlain, type Place } from './source/written.js';

/** What is built in, with what the plugins add. */
export interface Additions extends Pick<Config, 'adapters' | 'plugins' | 'dialects'> {
  families: FamilySettings[];
}

/** `undefined` if a plugin does not fit. */
export async function loadPlugins(
  loading: Loading,
  builtIn: readonly Adapter[],
  running?: readonly LoadedPlugin[],
): Promise<Additions | undefined> {
  const { settings, directory, problems, placeOf } = loading;
  const adapters = new Map(builtIn.map((adapter) => [adapter.name, adapter]));
  const loaded = new Map<LoadedPlugin, Place>();
  let isComplete = true;
  const refuse = (module: string, place: Place, error: unknown): void => {
    isComplete = false;
    problems.error(place, `the plugin "${module}" cannot be used: ${messageOf(error)}.`);
  };

  for (const [at, written] of settings.plugins.entries()) {
    const entry = typeof written === 'string' ? Object.assign(new PluginSettings(), { module: written }) : written;
    const place = placeOf(settings, 'plugins', at);
    try {
      if (!entry.module) continue;
      const plugin = await loadPlugin(entry, directory, running);
      addAdapters(adapters, plugin);
      loaded.set(plugin, place);
    } catch (error) {
      refuse(entry.module, place, error);
    }
  }
  if (!isComplete) return undefined;

  const dialects = new Map<string, readonly CallForm[]>();
  const families: FamilySettings[] = [];
  for (const [plugin, place] of loaded) {
    try {
      extendAdapters(adapters, plugin);
      families.push(...readMarkup(loading, plugin, place, dialects));
    } catch (error) {
      refuse(plugin.module, place, error);
    }
    for (const { of, member, known } of unknownMembers(plugin.members)) {
      const meant = nearest(member, known);
      problems.warn(place, `"${member}" of ${of} is not used.${meant ? ` Did you mean "${meant}"?` : ''}`);
    }
  }
  const additions = { adapters, plugins: [...loaded.keys()], dialects, families };
  if (isComplete) checkNames(loading, additions);
  return isComplete ? additions : undefined;
}

/** Reads a plugin's dialects into the table, and returns its families. Both are checked as the config's are. */
function readMarkup(
  loading: Loading,
  { members: { families = [], dialects = {} } }: LoadedPlugin,
  place: Place,
  table: Map<string, readonly CallForm[]>,
): FamilySettings[] {
  const markup = new SettingsReader(loading.problems).section(
    PluginMarkup,
    fromPlain({ families, dialects }, place),
  ) as PluginMarkup;
  for (const [name, forms] of Object.entries(markup.dialects)) {
    if ([...DIALECT_NAMES, ...table.keys()].includes(name)) throw new Error(`there is already a dialect "${name}"`);
    if (name !== name.toLowerCase()) throw new Error(`expected the name of the dialect "${name}" in lower case`);
    checkCallForms(loading, forms);
    table.set(name, forms);
  }
  return markup.families;
}

/** The settings that may name what a plugin adds. */
function checkNames(loading: Loading, { adapters, dialects, families }: Additions): void {
  const { settings } = loading;
  const kinds = [...FINDING_KINDS, ...addedKinds(adapters.values())];
  for (const { recovery } of settings.models) requireKnown(loading, recovery, 'fail_on', 'finding', kinds);
  const names = [...dialects.keys(), ...DIALECT_NAMES];
  for (const family of [...families, ...settings.families]) requireKnown(loading, family, 'dialects', 'dialect', names);
}
