import { textOf } from '#core';
import { loadHarmonyTokenizer } from '#harmony';
import { type Logger, vouch } from '#telemetry';
import type { Catalog } from './catalog.js';
import type { Deployment } from './deployment.js';
import { ServedModel } from './served-model.js';

const MAX_NAMES_SHOWN = 20;

/** Loads what the first request would otherwise wait for. */
export async function warmUp(catalog: Catalog): Promise<void> {
  const deployments = catalog.models.flatMap((model) => model.deployments);
  if (deployments.some((deployment) => ServedModel.of(deployment).transport === 'raw')) await loadHarmonyTokenizer();
}

/** Logs how each deployment will be treated, and warns of a served name that its server does not list. */
export async function survey(catalog: Catalog, logger: Logger): Promise<void> {
  // A server that several deployments share is asked once.
  const lists = new Map<string, Promise<string[] | undefined>>();
  const deployments = catalog.models.flatMap((model) => model.deployments);
  const checks = deployments.map(async (deployment) => {
    logTreatment(deployment, logger);
    if (deployment.servedPattern.includes('*')) return;
    const server = JSON.stringify([deployment.settings.url, deployment.headers]);
    if (!lists.has(server)) lists.set(server, listedNames(deployment));
    warnIfUnlisted(deployment, await lists.get(server), logger);
  });
  await Promise.all(checks);
}

function logTreatment(deployment: Deployment, logger: Logger): void {
  const { family, transport } = ServedModel.of(deployment);
  logger.info('deployment', {
    ...deployment.labels,
    served: vouch(deployment.servedPattern),
    adapter: vouch(deployment.settings.adapter),
    transport,
    family: vouch(family.name),
    family_guessed: deployment.context.model.family === undefined,
  });
}

function listedNames({ server }: Deployment): Promise<string[] | undefined> {
  return server.models().then(
    (listed) => listed.map(({ id }) => textOf(id)),
    () => undefined,
  );
}

function warnIfUnlisted({ labels, servedPattern }: Deployment, names: string[] | undefined, logger: Logger): void {
  if (!names) return logger.warn("could not read the server's model list", labels);
  if (listsName(names, servedPattern)) return;
  const listed = names.slice(0, MAX_NAMES_SHOWN).map(vouch);
  logger.warn('the server does not list the served name', { ...labels, served: vouch(servedPattern), listed });
}

/** A server that tags its models lists each with its tag, and serves `latest` without one. */
export function listsName(listed: readonly string[], name: string): boolean {
  return listed.includes(name) || listed.includes(`${name}:latest`);
}
