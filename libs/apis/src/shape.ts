import { getMetadataStorage, ValidationTypes } from 'class-validator';
import { type Fields, GatewayError, listOf } from '#core';

type Shape<Of extends object = object> = new () => Of;

interface Check {
  param: string;
  /** What is wrong with the field, if anything. */
  problemWith(body: Fields): string | undefined;
}

const compiled = new Map<Shape, Check[]>();

/** Checks a body's top-level fields against a class's decorators. Fields that the class does not name are let be. */
export function checkShape<Of extends object>(shape: Shape<Of>, body: Fields): asserts body is Fields & Of {
  for (const check of compiled.get(shape) ?? compile(shape)) {
    const problem = check.problemWith(body);
    if (problem === undefined) continue;
    const { param } = check;
    if (body[param] === undefined) {
      throw new GatewayError(400, `'${param}' is missing.`, { code: 'missing_field', param });
    }
    throw new GatewayError(400, `${problem}.`, { code: 'invalid_value', param });
  }
}

/** `validateSync` looks a class's rules up anew at each call. What that costs is in docs/benchmark.md. */
function compile(shape: Shape): Check[] {
  const storage = getMetadataStorage();
  const rules = storage.getTargetValidationMetadatas(shape, '', false, false);
  const optional = rules.filter(({ type }) => type === ValidationTypes.CONDITIONAL_VALIDATION);
  const checks = rules.flatMap(({ propertyName: param, constraintCls, constraints, each, message }) => {
    const isOptional = optional.some(({ propertyName }) => propertyName === param);
    const about = { property: param, constraints, targetName: shape.name, object: {}, value: undefined };
    return storage.getTargetValidatorConstraints(constraintCls).map(({ instance }): Check => {
      const wording = typeof message === 'string' ? message : (instance.defaultMessage?.(about) ?? '');
      const problem = wording
        .replace('$property', `'${param}'`)
        .replace('$constraint1', String(listOf(constraints)[0]));
      const fits = (value: unknown): boolean => instance.validate(value, about) === true;
      return {
        param,
        problemWith({ [param]: value }) {
          const passes =
            (isOptional && value == null) || (each && Array.isArray(value) ? value.every(fits) : fits(value));
          return passes ? undefined : problem;
        },
      };
    });
  });
  compiled.set(shape, checks);
  return checks;
}
