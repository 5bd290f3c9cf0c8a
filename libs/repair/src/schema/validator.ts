import { createContext, Script } from 'node:vm';
import type { ErrorObject, ValidateFunction } from 'ajv';
import { LRUCache } from 'lru-cache';
import { limitPassed, type UncheckedReason } from '#core';
import { compile } from './compile.js';

export type Violation = ErrorObject;

/** Compiling takes up to a tenth of a millisecond for each JSON value of a schema. */
const SCHEMA_LIMITS = { values: 2000, depth: 64 };
const MAX_SCHEMA_CHARS = 256 * 1024;
const MAX_VALUE_CHARS = 4 * 1024 * 1024;
/** For all the checks of one reply that could be slow. */
const MAX_MS = 100;
/** Without these, a check costs at most the schema's size times the value's. */
const MAY_BE_SLOW = /"(?:pattern|patternProperties|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/;
const SURELY_QUICK = 20e6;

interface Compiled {
  validate: ValidateFunction | undefined;
  mayBeSlow: boolean;
}

/** Agents send the same tools with every turn. */
const compiled = new LRUCache<string, Compiled>({
  max: 1000,
  maxSize: 1024 * 1024,
  sizeCalculation: (_, schemaJson) => schemaJson.length,
});

/** Node can interrupt any code, a regular expression's too, but only in a script that it runs with a timeout. */
const watchdog = { script: new Script('work()'), context: createContext() as { work?: () => void } };

/** Checks one reply's values against callers' schemas, within limits that keep any of them from stalling the process. */
export class Validator {
  readonly unchecked = new Set<UncheckedReason>();
  /** How many checks came to nothing. */
  skipped = 0;
  private msLeft = MAX_MS;
  /** All that this reply has had compiled, which together is held to the limits of one schema. */
  private newSchemas = '';

  /** None if the value is valid, or could not be checked. */
  violations(schema: object, json: string, prepare?: (value: unknown) => void): readonly Violation[] {
    const schemaJson = JSON.stringify(schema);
    if (json.length > MAX_VALUE_CHARS) return this.skip('too_large');
    const known = compiled.get(schemaJson) ?? this.compile(schemaJson);
    if (!known) return this.skip('too_large');
    const { validate, mayBeSlow } = known;
    if (!validate) return this.skip('unreadable');

    const value: unknown = JSON.parse(json);
    prepare?.(value);
    try {
      if (mayBeSlow || schemaJson.length * json.length > SURELY_QUICK) this.watched(() => void validate(value));
      else validate(value);
      return validate.errors ?? [];
    } catch {
      return this.skip('too_slow');
    } finally {
      // The cache must not keep what a model wrote.
      validate.errors = null;
    }
  }

  private compile(schemaJson: string): Compiled | undefined {
    const all = `${this.newSchemas},${schemaJson}`;
    if (all.length > MAX_SCHEMA_CHARS || limitPassed(all, SCHEMA_LIMITS)) return undefined;
    this.newSchemas = all;
    const made = { validate: compile(schemaJson), mayBeSlow: MAY_BE_SLOW.test(schemaJson) };
    compiled.set(schemaJson, made);
    return made;
  }

  /** Throws once the reply's time is spent. */
  private watched(work: () => void): void {
    const { script, context } = watchdog;
    const startedAt = performance.now();
    try {
      context.work = work;
      script.runInContext(context, { timeout: Math.floor(this.msLeft) });
    } finally {
      context.work = undefined;
      this.msLeft -= performance.now() - startedAt;
    }
  }

  private skip(reason: UncheckedReason): [] {
    this.unchecked.add(reason);
    this.skipped++;
    return [];
  }
}
