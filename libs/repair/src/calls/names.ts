import type { DeclaredTools } from '#core';
import type { Reading, Tape } from '#scanning';

export const MAX_NAME_CHARS = 256;

export function readName(tape: Tape): Reading<string> {
  return tape.run(/[^\s<>"`{[(]*/y, MAX_NAME_CHARS);
}

/** The declared tool that a name stands for once its wrapping is off: `functions.clock:0`, `clock<|channel|>…`. */
export function declaredName(written: string, tools: DeclaredTools): string | undefined {
  if (tools.has(written)) return written;
  const [beforeMarker = ''] = written.split('<', 1);
  const name = beforeMarker
    .trim()
    .replace(/^functions[./]/, '')
    .replace(/:\d+$/, '');
  // With its markers stripped, a harmony header runs on from the name.
  const withoutHeader = name.replace(/(?:commentary)?(?:json)?$/, '');
  const half = name.slice(0, name.length / 2);
  const sentOnce = name === half + half || name === `${half}.${half}` ? half : name;
  return [name, withoutHeader, sentOnce].find((reading) => tools.has(reading)) ?? inAnotherCase(name, tools);
}

function inAnotherCase(name: string, tools: DeclaredTools): string | undefined {
  const lowered = name.toLowerCase();
  const fitting = [...tools.keys()].filter((one) => one.length === name.length && one.toLowerCase() === lowered);
  return fitting.length === 1 ? fitting[0] : undefined;
}

/** Whether a name that the token limit cut could have become a declared one. */
export function startsDeclaredName(written: string, tools: DeclaredTools): boolean {
  const start = written.replace(/:$/, '');
  return [...tools.keys()].some((name) => name.startsWith(start) || `functions.${name}`.startsWith(start));
}

/** How a function is named in reports, metrics and logs: never by text that only the model wrote. */
export function reportedName(name: string, tools: DeclaredTools): string {
  if (tools.has(name)) return name;
  return name ? 'undeclared' : 'unknown';
}
