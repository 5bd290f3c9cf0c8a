import { textOf } from '#core';
import { loadHarmonyTokenizer } from '#harmony';
import { type Logger, vouch } from '#telemetry';
import type { Catalog } from './catalog.js';

const MAX_NAMES_SHOWN = 20;

/** Loads what the first request would otherwise wait for. */
export async function warmUp(catalog: Catalog): Promise<void> {
  const deployments = catalog.models.flatMap((model) => model.deployments);
  if (deployments.some((deployment) => deployment.serving().transport === 'raw')) await loadHarmonyTokenizer();
}

/** Logs how each deployment will be treated, and warns of a served name that its server does not list. */
export async function survey(catalog: Catalog, logger: Logger): Promise<void> {
  const lists = new Map<string, Promise<string[] | undefined>>();
  const checks = catalog.models
    .flatMap((model) => model.deployments)
    .map(async (deployment) => {
      const { labels, settings, servedPattern, server } = deployment;
      const { family, transport } = deployment.serving();
      const served = vouch(servedPattern);
      logger.info('deployment', {
        ...labels,
        served,
        adapter: vouch(settings.adapter),
        transport,
        family: vouch(family.name),
        family_guessed: deployment.surroundings.model.family === undefined,
      });
      if (servedPattern.includes('*')) return;

      const key = JSON.stringify([settings.url, deployment.headers]);
      const ask = (): Promise<string[]> => server.models().then((listed) => listed.map(({ id }) => textOf(id)));
      if (!lists.has(key))
        lists.set(
          key,
          ask().catch(() => undefined),
        );
      const names = await lists.get(key);
      if (!names) logger.warn("could not read the server's model list", labels);
      else if (!listsName(names, servedPattern)) {
        const listed = names.slice(0, MAX_NAMES_SHOWN).map(vouch);
        logger.warn('the server does not list the served name', { ...labels, served, listed });
      }
    });
  await Promise.all(checks);
}

/** Ollama lists a model with its tag, and serves `latest` without one. */
export function listsName(listed: readonly string[], name: string): boolean {
  return listed.includes(name) || listed.includes(`${name}:latest`);
}
