import { BUILT_IN_ADAPTERS as adapters } from '#engine/backends/adapters';
import type { Page } from '../../../gateway/src/records/index.js';
import { caseOf, redact, serverLine, verdictOn } from '#replay';
import { paint } from '../commands/output.js';
import { fetchCapture } from '../commands/fetch-capture.js';
import type { Snapshot } from '../../../ui/src/snapshot.js';

const REPLAY_SECONDS = 60;

/** Takes the three steps from a fault to a bug report, as an operator would, and says how to take them by hand. */
export async function threeSteps(origin: string): Promise<string[]> {
  const read = async <Body>(path: string): Promise<Body> => (await (await fetch(origin + path)).json()) as Body;
  const [model] = (await read<Snapshot>('/ui/state')).models;
  const cause = model?.deployments[0]?.causes[0];
  const [request] = (await read<Page>(`/requests?model=${model?.name}`)).data;
  if (!model || !cause || !request) return [];

  const original = caseOf(await fetchCapture(request.id, origin, undefined));
  const { capture: copy } = await redact(original, { adapters, timeout: REPLAY_SECONDS });
  const prompts = [original, copy].map(({ request: { messages } }) => JSON.stringify(messages));
  const step = (title: string, how: string, ...found: string[]): string[] => [
    '',
    `${paint('bold', title)}  ${how}`,
    ...found.map((line) => `     ${line}`),
  ];
  return [
    '',
    'From a fault to a bug report, in three steps.',
    ...step('See which model', `${origin}/ui`, `${model.name} has ${cause.name}. ${cause.fix}`),
    ...step(
      'Open the request',
      `${origin}/ui#/requests/${request.id}`,
      `It was ${request.outcome}: ${request.attempts.map(({ result }) => result).join(', then ')}.`,
    ),
    ...step(
      'Make the report',
      `npx telltale replay ${request.id} --gateway ${origin} --redact`,
      `was  ${prompts[0]}`,
      `is   ${prompts[1]}`,
      verdictOn(original, copy, 'in the redacted copy'),
      serverLine(copy.attempts[0]),
    ),
  ];
}
