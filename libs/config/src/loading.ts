import type { CallForm } from '#core';
import { problemWith } from '#families';
import type { SettingsReader } from './reader.js';
import type { Settings } from './settings/index.js';
import { noSuch, type Problems } from './source/problems.js';

/** What the steps that follow reading have to work with. A blank setting has been reported already. */
export interface Loading {
  settings: Settings;
  /** Where relative paths start. */
  directory: string;
  problems: Problems;
  placeOf: SettingsReader['placeOf'];
}

/** Refuses each name in a setting that is not one of those known, and says whether there was none. */
export function requireKnown<Name extends string>(
  { problems, placeOf }: Loading,
  section: Partial<Record<Name, string | readonly string[]>>,
  setting: Name,
  thing: string,
  known: readonly string[],
): boolean {
  const names: string[] = [section[setting] ?? []].flat();
  const others = [...names.entries()].filter(([, name]) => name && !known.includes(name));
  for (const [at, name] of others) problems.error(placeOf(section, setting, at), noSuch(thing, name, known));
  return others.length === 0;
}

export function checkCallForms({ problems, placeOf }: Loading, forms: readonly CallForm[]): void {
  for (const form of forms) {
    const problem = problemWith(form);
    if (problem) problems.error(placeOf(form, 'call'), problem);
  }
}
