import { type Adapter, wildPart } from '#core';
import { BUILT_IN_FAMILY_NAMES, Families } from '#families';
import { checkCallForms, type Loading, requireKnown } from './loading.js';
import type { Additions } from './plugins.js';
import { deploymentName, type ModelSettings, serverControls } from './settings/index.js';
import { noSuch } from './source/problems.js';
import type { Place } from './source/written.js';

/** Checks how the settings fit together, and gives deployments that share an address names of their own. */
export function crossCheck(loading: Loading, additions: Additions | undefined): void {
  const adapters = additions?.adapters;
  const { settings, problems, placeOf } = loading;
  const names = settings.models.flatMap((model): Named[] => [
    [model.name, placeOf(model, 'name')],
    ...model.aliases.map((alias, at): Named => [alias, placeOf(model, 'aliases', at)]),
  ]);
  refuseRepeats(loading, names, 'name', ' To balance over several servers, list them as deployments of one model.');
  if (settings.models.length === 0) problems.warn(placeOf(settings, 'models'), 'there is no model to serve.');

  const served = names.map(([name]) => name).filter(Boolean);
  const controls = serverControls([...(adapters?.values() ?? [])]);
  const families = checkFamilies(loading, additions);
  for (const model of settings.models) {
    checkFallbacks(loading, model, served);
    checkDeployments(loading, model, adapters);
    if (adapters) requireKnown(loading, model, 'allow_fields', 'server-control field', controls);
    if (additions) checkFamily(loading, model, families);
    nameDeployments(loading, model);
    if (model.capture && !settings.auth.master_key) {
      problems.warn(placeOf(model, 'capture'), 'nothing is captured until auth.master_key is set.');
    }
  }
  checkKeys(loading, served);
}

type Named = [name: string, place: Place];

function refuseRepeats({ problems }: Loading, named: Named[], thing: string, advice = ''): void {
  const seen = new Map<string, Place>();
  for (const [name, place] of named) {
    const first = seen.get(name);
    if (first) problems.error(place, `${first.setting} has the same ${thing}; expected each once.${advice}`);
    else if (name) seen.set(name, place);
  }
}

function refuseRepeatedNames(loading: Loading, sections: readonly { name?: string }[]): void {
  const named = sections.map((one): Named => [one.name ?? '', loading.placeOf(one, 'name')]);
  refuseRepeats(loading, named, 'name');
}

export function isServed(name: string, served: readonly string[]): boolean {
  return served.includes(name) || served.some((pattern) => wildPart(pattern, name));
}

function checkFallbacks({ problems, placeOf }: Loading, model: ModelSettings, served: string[]): void {
  for (const list of ['fallbacks', 'context_fallbacks'] as const) {
    model[list]?.forEach((name, at) => {
      const refuse = (message: string): void => problems.error(placeOf(model, list, at), message);
      if (!name) return;
      if (name.includes('*')) refuse('expected a name that a client could ask for, with no *.');
      else if (name === model.name || model.aliases.includes(name)) refuse('a model cannot fall back to itself.');
      else if (isServed(name, served)) return;
      else if (served.some((pattern) => pattern.replace('*', '') === name)) {
        problems.warn(placeOf(model, list, at), 'this is never used, since a * stands for at least one character.');
      } else refuse(noSuch('model', name, served));
    });
  }
}

/** `adapters` is absent when a plugin failed to load, so that any name may be right. */
function checkDeployments(loading: Loading, model: ModelSettings, adapters?: ReadonlyMap<string, Adapter>): void {
  const { problems, placeOf } = loading;
  for (const deployment of model.deployments) {
    if (adapters) requireKnown(loading, deployment, 'adapter', 'adapter', [...adapters.keys()]);
    if (deployment.model?.includes('*') && model.name && !model.name.includes('*')) {
      problems.error(placeOf(deployment, 'model'), "a * here needs a * in the model's name to fill it.");
    }
  }
}

interface KnownFamilies {
  names: string[];
  table: Families;
}

/** Also puts the plugins' families first, so that the config's may extend or change them. */
function checkFamilies(loading: Loading, additions?: Additions): KnownFamilies {
  const { settings } = loading;
  refuseRepeatedNames(loading, settings.families);
  settings.families.unshift(...(additions?.families ?? []));
  const names = [...BUILT_IN_FAMILY_NAMES];
  for (const family of settings.families) {
    if (additions) requireKnown(loading, family, 'extends', 'built-in or earlier family', names);
    if (family.extends && !names.includes(family.extends)) family.extends = undefined;
    checkCallForms(loading, family.call_forms ?? []);
    names.push(family.name);
  }
  return { names, table: new Families(settings.families) };
}

function checkFamily(loading: Loading, model: ModelSettings, { names, table }: KnownFamilies): void {
  if (!requireKnown(loading, model, 'family', 'family', names)) return;
  for (const deployment of model.deployments.filter(({ transport }) => transport === 'raw')) {
    const family = table.nameFor(model, deployment.model ?? model.name);
    if (table.get(family).harmony) continue;
    const harmony = names.filter((name) => table.get(name).harmony).join(' or ');
    const message = `raw needs a harmony family (${harmony}), and this model's is ${family}. Set "family", or use chat.`;
    loading.problems.error(loading.placeOf(deployment, 'transport'), message);
  }
}

function nameDeployments(loading: Loading, { deployments }: ModelSettings): void {
  refuseRepeatedNames(loading, deployments);
  const taken = new Set(deployments.map(({ name }) => name));
  for (const deployment of deployments.filter(({ name, url }) => name === undefined && url)) {
    const address = deploymentName(deployment);
    for (let count = 2; taken.has(deploymentName(deployment)); count++) deployment.name = `${address}#${count}`;
    taken.add(deploymentName(deployment));
  }
}

function checkKeys(loading: Loading, served: string[]): void {
  const { settings, problems, placeOf } = loading;
  const { auth } = settings;
  const secrets = auth.keys.map((key): Named => [key.key, placeOf(key, 'key')]);
  refuseRepeats(loading, [[auth.master_key ?? '', placeOf(auth, 'master_key')], ...secrets], 'key');
  refuseRepeatedNames(loading, auth.keys);
  refuseRepeatedNames(loading, auth.teams);
  const teams = auth.teams.map(({ name }) => name);
  for (const key of auth.keys) {
    if (!key.team || teams.includes(key.team)) continue;
    problems.warn(
      placeOf(key, 'team'),
      `${noSuch('team', key.team, teams)} Unless /team/new makes it, it is only a label.`,
    );
  }

  const priced = settings.models.some(({ price }) => price.input > 0 || price.output > 0);
  for (const key of [...auth.keys, ...auth.teams]) {
    key.models.forEach((name, at) => {
      if (name.includes('*') || isServed(name, served)) return;
      problems.warn(placeOf(key, 'models', at), noSuch('model', name, served));
    });
    if (key.max_budget && !priced) {
      problems.warn(placeOf(key, 'max_budget'), 'no model has a price, so this budget is never spent.');
    }
  }
}
