// The commands that read a config file, and serve nothing.
import { BUILT_IN_ADAPTERS } from '#engine/backends/adapters';
import { type AuthSettings, convertLiteLlm, loadConfig, type ModelSettings } from '#config';
import { print, warn } from './output.js';

/** Prints what a file would serve, so that the operator notices a missing model. */
export async function check({ config: file }: { config: string }): Promise<void> {
  const { settings, plugins, warnings } = await loadConfig(file, { adapters: BUILT_IN_ADAPTERS });
  warn(warnings);
  print(
    ...settings.models.flatMap(describeModel),
    ...(plugins.length > 0 ? [`Plugins: ${plugins.map(({ name }) => name).join(', ')}.`] : []),
    `Keys: ${describeKeys(settings.auth)}. State: in ${settings.redis ? 'Redis' : settings.state_dir}.`,
    `${file} is valid${warnings.length > 0 ? `, with ${count(warnings.length, 'warning')}` : ''}.`,
  );
}

export async function convert(file: string): Promise<void> {
  const { yaml, warnings } = await convertLiteLlm(file);
  warn(warnings);
  process.stdout.write(yaml);
}

function describeModel({ name, aliases, fallbacks, deployments }: ModelSettings): string[] {
  const also = aliases.length > 0 ? ` (also ${aliases.join(', ')})` : '';
  return [
    name + also,
    ...deployments.map(({ model = name, url, adapter }) => `  ${model} at ${url} (${adapter})`),
    ...(fallbacks.length > 0 ? [`  falls back to ${fallbacks.join(', ')}`] : []),
  ];
}

function describeKeys({ master_key: master, keys, jwt }: AuthSettings): string {
  const kinds = [
    master && 'a master key',
    keys.length > 0 && count(keys.length, 'client key'),
    jwt && `tokens from ${jwt.issuer}`,
  ];
  return kinds.filter(Boolean).join(' and ') || 'none, so anyone may call';
}

function count(amount: number, thing: string): string {
  return `${amount} ${thing}${amount === 1 ? '' : 's'}`;
}
