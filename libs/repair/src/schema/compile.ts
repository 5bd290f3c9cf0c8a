import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020, type Options, type ValidateFunction } from 'ajv/dist/2020.js';

/** Patterns written for Python or Go often have escapes that the `u` flag forbids. */
function regExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}
regExp.code = 'regExp';

/** No stricter than tools are: unknown keywords and formats are let be. With no `loadSchema`, nothing can be fetched. */
const OPTIONS: Options = {
  strict: false,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  allErrors: true,
  verbose: true,
  ownProperties: true,
  multipleOfPrecision: 9,
  logger: false,
  // These keep the compiled code linear in the schema's size.
  inlineRefs: false,
  loopRequired: 16,
  loopEnum: 16,
  code: { optimize: false, regExp },
};

/** `undefined` if the schema cannot be read. Each gets its own Ajv, which would otherwise keep all that it has compiled. */
export function compile(schemaJson: string): ValidateFunction | undefined {
  // Few schemas name their draft, and fewer name it rightly. The older one reads `items` as a list.
  for (const Draft of [Ajv2020, Ajv2019]) {
    try {
      return new Draft(OPTIONS).compile({ ...(JSON.parse(schemaJson) as object), $async: false });
    } catch {
      continue;
    }
  }
  return undefined;
}
