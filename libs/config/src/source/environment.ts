import { parseJson } from '#core';
import type { Scalar } from './written.js';

export type Environment = Readonly<Record<string, string | undefined>>;

const REFERENCE = /\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-([^{}]*))?\})?/g;
const ONE_REFERENCE = /^\$\{[^{}]*\}$/;
/** Other tools' spellings. Taken literally, one would make a master key that anyone could guess. */
const FOREIGN_REFERENCE = /^(?:os\.environ\/(\w+)|\$([A-Z_][A-Z_\d]*)|\$\(([A-Z_][A-Z_\d]*)\))$/;

/** Fills in `${NAME}` and `${NAME:-default}`; `$${` is a literal `${`. Each failure is reported and left empty. */
export function substitute(scalar: Scalar, env: Environment, fail: (message: string) => void): Scalar {
  const foreign = FOREIGN_REFERENCE.exec(scalar.text)?.slice(1).join('');
  if (foreign) fail(`to read an environment variable, write \${${foreign}}.`);
  if (!scalar.text.includes('${')) return scalar;

  const text = scalar.text.replace(REFERENCE, (match: string, name?: string, fallback?: string) => {
    if (match === '$${') return '${';
    if (!name) {
      fail('expected ${NAME} or ${NAME:-default}. For the characters themselves, write $${.');
      return '';
    }
    const value = fallback === undefined ? env[name] : env[name] || fallback;
    if (value === undefined) fail(`the environment variable ${name} is not set.`);
    return value ?? '';
  });
  const typed = ONE_REFERENCE.test(scalar.text) ? parseJson(text) : undefined;
  return { text, value: typeof typed === 'number' || typeof typed === 'boolean' ? typed : text };
}
