import { validateSync } from 'class-validator';
import { type Fields, GatewayError } from '#core';

/** Checks a body's top-level fields against a class's decorators. Fields that the class does not name are let be. */
export function checkShape<Shape extends object>(shape: new () => Shape, body: Fields): asserts body is Fields & Shape {
  // The validator finds its rules by `constructor`.
  const [fault] = validateSync({ ...body, constructor: shape }, { stopAtFirstError: true });
  if (!fault) return;
  const { property: param, constraints = {} } = fault;
  if (body[param] === undefined)
    throw new GatewayError(400, `'${param}' is missing.`, { code: 'missing_field', param });
  const [problem = param] = Object.values(constraints);
  throw new GatewayError(400, `${problem.replace(param, `'${param}'`)}.`, { code: 'invalid_value', param });
}
