import { stringify } from 'yaml';
import { type Adapter, escapeRegExp, type Fields, LAST_TURNS, someOf } from '#engine/protocol';
import { listsName, type ServedModel } from '#engine';
import { type Listing, recognise } from './listing.js';
import type { Advice, Outcome } from './report.js';
import { FAILS, adviceOnRefusal } from './verdict.js';

const MAX_NAMES_SHOWN = 10;
/** Statuses of a server that has no model list, but may serve all the same. */
const NO_LIST: readonly unknown[] = [200, 404, 405, 501];

export function checkReachable({ trouble, names }: Listing): Outcome {
  if (!trouble) return { status: 'ok', detail: `lists ${names.length} ${names.length === 1 ? 'model' : 'models'}` };
  if (NO_LIST.includes(trouble.status)) return { status: 'ok', detail: 'has no model list' };
  const fault = trouble.status
    ? adviceOnRefusal(trouble.status)
    : { cure: 'Check that the server runs, and that its address can be reached from here.', meanwhile: FAILS };
  return { status: 'failed', detail: trouble.problem, faults: [fault] };
}

export async function checkAdapter(listing: Listing, chosen: Adapter, all: Iterable<Adapter>): Promise<Outcome> {
  // A plugin's adapter may be for a server that is built on one of the known ones.
  const mayBeWrong = chosen.name === 'openai' || 'recognises' in chosen;
  const found = mayBeWrong ? await recognise(listing, [chosen, ...all]) : undefined;
  if (!found || found === chosen) return { status: 'ok', detail: chosen.name };
  const fault = { cure: `Set \`adapter: ${found.name}\`.`, meanwhile: `Leaves out what it knows of ${found.name}.` };
  return { status: 'warning', detail: `${chosen.name}, but the server looks like ${found.name}`, faults: [fault] };
}

export function checkServedName({ names, trouble }: Listing, name: string): Outcome {
  if (trouble) return { status: 'skipped', detail: `${name}; there is no list to find it in` };
  if (listsName(names, name)) return { status: 'ok', detail: name };
  const listed = someOf(names, MAX_NAMES_SHOWN);
  const cure = listed
    ? `Set the deployment's \`model\` to a name that the server lists: ${listed}.`
    : 'Load the model.';
  const meanwhile = 'Asks for the name as it is, which a few servers accept.';
  return { status: 'warning', detail: `the server does not list ${name}`, faults: [{ cure, meanwhile }] };
}

const SOURCES = {
  setting: 'prompt_opens_reasoning',
  chat_template: 'the chat template',
  server: "the server's own rendering",
  family: 'the family table',
};

export async function checkFamily(served: ServedModel): Promise<Outcome> {
  await served.learning.ready();
  const {
    family,
    transport,
    backend,
    learning: { learned },
  } = served;
  const guess = family.name === 'generic' ? 'the name tells nothing; set `family` if you know it' : 'from the name';
  const source = backend.settings.family ? 'from the config' : guess;
  if (!learned) return { status: 'ok', detail: `${family.name} (${source}), over ${transport}` };

  const values = Object.entries(family).filter(([key]) => key in learned.row);
  const match = `^${escapeRegExp(served.name)}$`;
  const row = { name: 'learned', extends: family.name, match, ...Object.fromEntries(values) };
  return {
    status: 'ok',
    detail: `${family.name}, with markup learned from ${SOURCES[learned.source]}, over ${transport}`,
    config: stringify(
      { families: [row] },
      {
        lineWidth: 0,
        blockQuote: false,
        defaultStringType: 'QUOTE_DOUBLE',
        defaultKeyType: 'PLAIN',
        doubleQuotedAsJSON: true,
      },
    ),
  };
}

export async function checkPrompt({ family, promptOpens }: ServedModel): Promise<Outcome> {
  if (!family.markers) return { status: 'ok', detail: 'the model has no block that a prompt could open' };
  const [user, tool] = await Promise.all(LAST_TURNS.map(async (turn) => promptOpens.after(turn)));
  const { opener } = family.markers;
  const when = user?.opens === tool?.opens ? '' : ` only after a ${user?.opens ? "user's turn" : 'tool result'}`;
  const opens = user?.opens || tool?.opens ? `opens ${opener}${when}` : `does not open ${opener}`;
  return { status: 'ok', detail: `${opens}, by ${SOURCES[user?.source ?? 'family']}` };
}

const VIEWS = { ...SOURCES, token_counts: "the server's counts of prompt tokens" };

/** Shows each part of a conversation that the template drops or refuses, and what Telltale does about it. */
export async function checkTemplate({ fit, traits, transport, backend }: ServedModel): Promise<Outcome> {
  if (transport === 'raw') return { status: 'ok', detail: 'Telltale writes the prompt itself' };
  const survey = await fit.survey();
  if (!survey)
    return {
      status: 'skipped',
      detail: "the prompt cannot be seen; set the `adapter`, or the model's `chat_template`",
    };
  const { view, fixes } = survey;
  const faults = [...fixes].flatMap(([part, fix]): Advice[] => {
    if (fix.length === 0) return [];
    const adapts =
      fix === 'lost' ? 'Answers such a request with HTTP 400.' : `Adapts such a request: ${fix.join(', ')}.`;
    const meanwhile = backend.settings.mode === 'observe' ? 'Only reports it, since the mode is `observe`.' : adapts;
    return [{ kind: 'prompt_incomplete', part, cure: `Use a chat template that shows ${part}.`, meanwhile }];
  });
  const reasoning = (await traits.showsReasoning('current')) ? 'shows' : 'does not show';
  const rest = `${reasoning} the reasoning beside a call; by ${VIEWS[view.source]}`;
  if (faults.length === 0) return { status: 'ok', detail: `shows every part of a conversation; ${rest}` };
  const isUnfixed = backend.settings.mode === 'observe' || [...fixes.values()].includes('lost');
  const parts = faults.map(({ part }) => part).join(', ');
  return { status: isUnfixed ? 'warning' : 'mended', detail: `drops or refuses ${parts}; ${rest}`, faults };
}

/** Shows a template that ignores the family's thinking switch or the effort. */
export async function checkThinking({ traits, family }: ServedModel): Promise<Outcome> {
  const { thinking_on: on, thinking_off: off } = family;
  if (!on || !off || family.harmony) return { status: 'ok', detail: 'no switch depends on the template' };
  const effort = (level: string): Fields => ({ chat_template_kwargs: { reasoning_effort: level } });
  const [switches, hasEfforts] = [await traits.heeds(on, off), await traits.heeds(effort('low'), effort('high'))];
  if (switches === undefined) return { status: 'skipped', detail: 'the prompt cannot be read' };
  const detail = `the template ${switches ? 'heeds' : 'ignores'} the switch, and ${hasEfforts ? 'heeds' : 'ignores'} an effort`;
  if (switches || hasEfforts || family.thinking === 'unknown') return { status: 'ok', detail };
  const cure = "Use the model's own chat template, or set the `family` whose switch this template reads.";
  return { status: 'warning', detail, faults: [{ cure, meanwhile: 'Sends the switch, which has no effect.' }] };
}
