// Many templates write a tool's schema in a notation of their own, which has no place for some of JSON Schema.
import {
  type ChatBody,
  type ChatTool,
  type Fields,
  fieldsOf,
  isFields,
  listOf,
  memoize,
  omit,
  textOf,
  writeJson,
} from '#engine/protocol';
import { References } from '#engine/models/harmony';

/** A few definitions that use each other can spell out gigabytes, so inlining may add only this many characters. */
const MAX_INLINED_CHARS = { tool: 50_000, request: 2_000_000 };
const UNIONS = ['anyOf', 'oneOf', 'allOf'];
/** A template that has no place for a pattern has none for the rest of these either. */
const CONSTRAINTS = `pattern format default const examples minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
  minLength maxLength minItems maxItems prefixItems contains patternProperties propertyNames dependentRequired if not`.split(
  /\s+/,
);
const KEYWORDS = ['description', 'type', 'properties', 'required', 'items', 'title', 'enum', 'nullable'];

export type SchemaFeature =
  | 'bare'
  | 'described'
  | 'reference'
  | 'object'
  | 'array'
  | 'enum'
  | 'union'
  | 'type_list'
  | 'untyped'
  | 'map'
  | 'constraint'
  | 'keyword_name';

const featuresIn = memoize((tools: readonly ChatTool[]) => tools.reduce(withFeaturesOf, new Set<SchemaFeature>()));

/** Whether any of the request's tools uses this feature. */
export function usesFeature({ tools }: ChatBody, feature: SchemaFeature): boolean {
  return tools ? featuresIn(tools).has(feature) : false;
}

/** Adds the features of JSON Schema that a tool uses, beyond named parameters of simple types. */
function withFeaturesOf(
  found: Set<SchemaFeature>,
  { function: { description, parameters } }: ChatTool,
): Set<SchemaFeature> {
  if (description == null || !isFields(parameters?.['properties'])) found.add('bare');
  const root = fieldsOf(parameters);
  // Pydantic and zod often give the tool and its schema the same description.
  if (!textOf(description).includes(textOf(root['description']))) found.add('described');
  const pending = [root];
  for (let schema = pending.pop(); schema; schema = pending.pop()) {
    const isRoot = schema === root;
    if (!isRoot && (schema['type'] == null || schema['description'] == null)) found.add('untyped');
    for (const key in schema) {
      const value = schema[key];
      if (key === 'properties') {
        if (!isRoot) found.add('object');
        for (const name in fieldsOf(value)) {
          if (KEYWORDS.includes(name)) found.add('keyword_name');
          pending.push(fieldsOf(fieldsOf(value)[name]));
        }
      } else if (key === 'items' || (key === 'additionalProperties' && isFields(value))) {
        found.add(key === 'items' ? 'array' : 'map');
        pending.push(fieldsOf(value));
      } else if (UNIONS.includes(key)) {
        found.add('union');
        for (const branch of listOf(value)) pending.push(fieldsOf(branch));
      } else if (key === '$defs' || key === 'definitions') {
        for (const definition of Object.values(fieldsOf(value))) pending.push(fieldsOf(definition));
      } else if (key === '$ref') found.add('reference');
      else if (key === 'enum') found.add('enum');
      else if (key === 'type' && Array.isArray(value)) found.add('type_list');
      else if (CONSTRAINTS.includes(key)) found.add('constraint');
    }
  }
  return found;
}

/** Changes the definitions of the tools that have this feature, or of all tools. */
export function withTools(
  body: ChatBody,
  feature: SchemaFeature | undefined,
  change: (definition: ChatTool['function'], maxInlined: number) => ChatTool['function'],
): ChatBody {
  const maxInlined = Math.min(MAX_INLINED_CHARS.tool, MAX_INLINED_CHARS.request / (body.tools?.length ?? 1));
  const tools = body.tools?.map((tool) => {
    const definition =
      !feature || withFeaturesOf(new Set(), tool).has(feature) ? change(tool.function, maxInlined) : tool.function;
    return definition === tool.function ? tool : { ...tool, function: definition };
  });
  return tools?.some((tool, at) => tool !== body.tools?.[at]) ? { ...body, tools } : body;
}

/** Adds the members that JSON Schema and OpenAI make optional, and that a template reads without a check. */
export function completed(definition: ChatTool['function']): ChatTool['function'] {
  const given = fieldsOf(definition.parameters);
  const properties = mapValues(fieldsOf(given['properties']), (schema) => ({ description: '', ...fieldsOf(schema) }));
  return {
    ...definition,
    description: definition.description ?? '',
    parameters: { type: 'object', ...given, properties },
  };
}

/** A reference that is recursive or too large stays, with the definitions that it needs. */
export function withReferencesInlined(definition: ChatTool['function'], maxInlined: number): ChatTool['function'] {
  const root = fieldsOf(definition.parameters);
  const references = new References(root, maxInlined);
  let isComplete = true;
  const inline = (value: unknown, path: readonly Fields[]): unknown => {
    if (!isFields(value)) return value;
    const { schema, within } = references.inline(value, path);
    isComplete &&= !('$ref' in schema);
    return mapValues(schema, (member, key) => {
      if (key === 'properties') return mapValues(fieldsOf(member), (one) => inline(one, within));
      if (UNIONS.includes(key) || key === 'prefixItems') return listOf(member).map((one) => inline(one, within));
      return key === 'items' || key === 'additionalProperties' ? inline(member, within) : member;
    });
  };
  const inlined = fieldsOf(inline(root, [root]));
  const remains = !isComplete || writeJson(omit(inlined, '$defs', 'definitions')).includes('"$ref"');
  const parameters = remains ? inlined : omit(inlined, '$defs', 'definitions');
  return { ...(remains ? withSchemaInDescription(definition) : definition), parameters };
}

/** Adds the description of the whole schema to that of the tool. */
export function withDescriptionInTool(definition: ChatTool['function']): ChatTool['function'] {
  const ofSchema = textOf(definition.parameters?.['description']);
  return { ...definition, description: `${textOf(definition.description)}\n${ofSchema}`.trimStart() };
}

const SCHEMA_INTRODUCTION = 'The full JSON Schema of its arguments: ';

export function withSchemaInDescription(definition: ChatTool['function']): ChatTool['function'] {
  const description = textOf(definition.description);
  if (description.includes(SCHEMA_INTRODUCTION)) return definition;
  return {
    ...definition,
    description: `${description}\n${SCHEMA_INTRODUCTION}${writeJson(definition.parameters ?? {})}`.trimStart(),
  };
}

/** For a template that fails on the schema itself. Each parameter keeps only one type and its description. */
export function withPlainSchema(
  definition: ChatTool['function'],
  maxInlined = MAX_INLINED_CHARS.tool,
): ChatTool['function'] {
  const root = fieldsOf(withReferencesInlined(definition, maxInlined).parameters);
  const properties = mapValues(fieldsOf(root['properties']), (schema) => {
    const branches = [schema, ...UNIONS.flatMap((key) => listOf(fieldsOf(schema)[key]))].map(fieldsOf);
    const type = branches.flatMap((branch) => branch['type'] ?? []).find((one) => one !== 'null') ?? 'string';
    const description = textOf(fieldsOf(schema)['description']);
    return { type, description, ...(type === 'object' && { properties: {} }) };
  });
  // A grammar for the plain schema would forbid valid arguments, so the tool is no longer strict. The reply is still checked.
  const described = omit(withSchemaInDescription(definition), 'strict');
  return { ...described, parameters: { type: 'object', properties, required: listOf(root['required']) } };
}

function mapValues(fields: Fields, change: (value: unknown, key: string) => unknown): Fields {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, change(value, key)]));
}
