import { fieldsOf, listOf, parseJson } from '#core';

/** Templates print values with Python's `str`, and models copy them. */
const PYTHON_LITERALS = new Map([
  ['True', 'true'],
  ['False', 'false'],
  ['None', 'null'],
]);

/** The JSON for a value that was written without quotes, typed by its schema. */
export function typedJson(written: string, schema: unknown): string {
  const types = allowedTypes(schema);
  const trimmed = written.trim();
  const json = PYTHON_LITERALS.get(trimmed) ?? trimmed;
  if (types.has('string') && !(json === 'null' && types.has('null'))) return JSON.stringify(written);
  return parseJson(json) === undefined ? JSON.stringify(written) : json;
}

function allowedTypes(schema: unknown): Set<unknown> {
  const { anyOf, oneOf } = fieldsOf(schema);
  const variants = [schema, ...listOf(anyOf), ...listOf(oneOf)].map(fieldsOf);
  return new Set(
    variants.flatMap((variant) => [
      variant['type'],
      variant['nullable'] === true && 'null',
      ...listOf(variant['type']),
      ...[variant['const'], ...listOf(variant['enum'])].map((value) => typeof value),
    ]),
  );
}

/** A parameter's schema, with a reference to the tool's own definitions followed. */
export function propertySchema(parameters: unknown, key: string): unknown {
  const root = fieldsOf(parameters);
  const schema = fieldsOf(root['properties'])[key];
  const reference = fieldsOf(schema)['$ref'];
  if (typeof reference !== 'string') return schema;
  return reference
    .split('/')
    .slice(1)
    .reduce<unknown>((parent, step) => fieldsOf(parent)[step], root);
}
