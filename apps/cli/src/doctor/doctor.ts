import { type Config, type DeploymentSettings, deploymentName, type ModelSettings } from '#config';
import { GatewayError, SetupError, wildcardMatch } from '#engine/protocol';
import { Catalog } from '#routing';
import { ANYONE, ProbeClient, SILENT } from '#replay';
import {
  checkAdapter,
  checkFamily,
  checkPrompt,
  checkReachable,
  checkServedName,
  checkTemplate,
  checkThinking,
} from './checks.js';
import { listModels } from './listing.js';
import { probeAnswer, probeJson, probeLongPrompt, probeResponses, probeTokenLimit, probeToolCall } from './probes.js';
import { type Check, type Diagnosis, type Examination, type Outcome, type Subject, worstOf } from './report.js';

/** Is told about each step as it happens, because a probe may take minutes. */
export interface Progress {
  begin(subject: Subject): void;
  checking(check: string): void;
  checked(check: Check): void;
  end(examination: Examination): void;
}

export interface DoctorOptions {
  /** For each probe, in seconds. */
  timeout: number;
  /** Only the model that clients get by this name. */
  model?: string;
  progress?: Progress;
}

interface Case {
  model: ModelSettings;
  deployment: DeploymentSettings;
  /** What a wildcard's `*` stands for, if the user named a model. */
  match?: string;
}

type Run = <Result extends Outcome>(check: string, make: () => Result | Promise<Result>) => Promise<Result>;

/** Examines one deployment at a time, since several may share a server that holds one model at a time. */
export async function diagnose(config: Config, options: DoctorOptions): Promise<Diagnosis> {
  const { progress } = options;
  const deployments: Examination[] = [];
  for (const one of casesOf(config, options.model)) {
    const { url, adapter } = one.deployment;
    const subject = {
      model: options.model ?? one.model.name,
      deployment: deploymentName(one.deployment),
      url,
      adapter,
    };
    const checks: Check[] = [];
    progress?.begin(subject);
    await examine(config, one, options.timeout, async (name, make) => {
      progress?.checking(name);
      const outcome = await make();
      const { status, detail, faults = [], config: settings } = outcome;
      const check = { check: name, status, detail, faults, ...(settings && { config: settings }) };
      checks.push(check);
      progress?.checked(check);
      return outcome;
    });
    const examination = { ...subject, status: worstOf(checks), checks };
    deployments.push(examination);
    progress?.end(examination);
  }
  return { status: worstOf(deployments), deployments };
}

function casesOf(config: Config, name: string | undefined): Case[] {
  const { models } = config.settings;
  if (models.length === 0) throw new SetupError('There is no model to examine.');
  if (name === undefined) {
    return models.flatMap((model) => model.deployments.map((deployment) => ({ model, deployment })));
  }
  const catalog = new Catalog(config, SILENT);
  try {
    const { model, match } = catalog.require(name, ANYONE);
    return model.settings.deployments.map((deployment) => ({ model: model.settings, deployment, match }));
  } catch (error) {
    throw error instanceof GatewayError ? new SetupError(error.message) : error;
  } finally {
    catalog.close();
  }
}

async function examine(config: Config, one: Case, timeout: number, run: Run): Promise<void> {
  const asking = listModels(one.deployment);
  const { status } = await run('reachable', async () => checkReachable(await asking));
  if (status === 'failed') return;

  const listing = await asking;
  const pattern = one.deployment.model ?? one.model.name;
  const match = one.match ?? (pattern.includes('*') ? firstMatch(pattern, listing.names) : '*');
  if (match === undefined) {
    const detail = `the server lists nothing like ${pattern}; choose a name with --model`;
    await run('served_name', () => ({ status: 'warning', detail }));
    return;
  }
  const client = new ProbeClient(config, { ...one, match }, timeout);
  const { served } = client;
  try {
    await run('adapter', () => checkAdapter(listing, served.backend.adapter, config.adapters.values()));
    await run('served_name', () => checkServedName(listing, served.name));
    await run('family', () => checkFamily(served));
    await run('prompt', () => checkPrompt(served));
    const { servesChat } = await run('answer', () => probeAnswer(client));
    if (!servesChat) return;
    await run('template', () => checkTemplate(served));
    await run('thinking', () => checkThinking(served));
    await run('token_limit', () => probeTokenLimit(client));
    await run('tool_call', () => probeToolCall(client, false));
    await run('streamed_call', () => probeToolCall(client, true));
    await run('json', () => probeJson(client));
    await run('long_prompt', () => probeLongPrompt(client));
    await run('responses', () => probeResponses(client));
  } finally {
    await client.close();
  }
}

/** What the `*` stands for in the first name that fits the pattern. */
function firstMatch(pattern: string, names: string[]): string | undefined {
  return names.map((name) => wildcardMatch(pattern, name)).find(Boolean);
}
