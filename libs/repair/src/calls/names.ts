import type { DeclaredTools } from '#core';

/** The declared tool that a name stands for once its wrapping is off: `functions.clock:0`, `clock<|channel|>…`. */
export function declaredName(written: string, tools: DeclaredTools): string | undefined {
  if (tools.has(written)) return written;
  const [uncluttered = ''] = written.split('<', 1);
  const name = uncluttered
    .trim()
    .replace(/^functions[./]/, '')
    .replace(/:\d+$/, '');
  const half = name.slice(0, name.length / 2);
  return [name, name === half + half && half].find(
    (reading): reading is string => reading !== false && tools.has(reading),
  );
}

/** How a function is named in reports, metrics and logs: never by text that only the model wrote. */
export function reportedName(name: string, tools: DeclaredTools): string {
  if (tools.has(name)) return name;
  return name ? 'undeclared' : 'unknown';
}
