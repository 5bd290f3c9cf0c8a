import type { SettingsReader } from './reader.js';
import type { Settings } from './settings/index.js';
import type { Problems } from './source/problems.js';

/** What the steps that follow reading have to work with. A blank setting has been reported already. */
export interface Loading {
  settings: Settings;
  /** Where relative paths start. */
  directory: string;
  problems: Problems;
  placeOf: SettingsReader['placeOf'];
}
