import type { Adapter } from '#core';
import type { Settings } from './settings/index.js';

/** A config that has been read and checked, with all that it refers to. */
export interface Config {
  settings: Settings;
  /** The built-in adapters and those of the plugins, by name. */
  adapters: ReadonlyMap<string, Adapter>;
  /** Each `chat_template` file's text, by its absolute path. */
  templates: ReadonlyMap<string, string>;
  /** What was skipped or looks wrong, for the operator to read. None quotes a secret. */
  warnings: readonly string[];
}
