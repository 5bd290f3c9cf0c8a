import { fieldsOf, listOf, parseJson } from '#core';

/** Templates print values with Python's `str`, and models copy them. */
const PYTHON_LITERALS = new Map([
  ['True', 'true'],
  ['False', 'false'],
  ['None', 'null'],
]);

export function literalJson(written: string): string {
  return PYTHON_LITERALS.get(written) ?? written;
}

/** The JSON for a value that was written without quotes, given the types that it may have. */
export function typedJson(written: string, types: ReadonlySet<unknown>): string {
  const json = literalJson(written.trim());
  if (types.has('string') && !(json === 'null' && types.has('null'))) return JSON.stringify(written);
  return parseJson(json) === undefined ? JSON.stringify(written) : json;
}

/** The types that a tool's schema allows for one parameter. */
export function typesOf(parameters: unknown, key: string): Set<unknown> {
  const types = new Set<unknown>();
  const seen = new Set<unknown>();
  const pending = [fieldsOf(fieldsOf(parameters)['properties'])[key]];
  for (const schema of pending) {
    if (seen.has(schema)) continue;
    seen.add(schema);
    const { type, nullable, const: only, enum: choices, anyOf, oneOf, allOf, $ref } = fieldsOf(schema);
    for (const name of [type].flat()) types.add(name);
    for (const value of [only, ...listOf(choices)]) types.add(value === null ? 'null' : typeof value);
    if (nullable === true) types.add('null');
    for (const variant of [anyOf, oneOf, allOf].flatMap(listOf)) pending.push(variant);
    if (typeof $ref === 'string') pending.push(resolve($ref, parameters));
  }
  return types;
}

function resolve(reference: string, root: unknown): unknown {
  return reference
    .split('/')
    .slice(1)
    .reduce((parent, step) => fieldsOf(parent)[step], root);
}
