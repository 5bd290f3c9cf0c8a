import { applyRules, type ChatBody, fieldsOf, omit, overlay, type RewriteRule, type Server } from '#engine/protocol';
import { sampleOf } from '../prompt/adapt/samples.js';
import { readSwitch } from '../prompt/thinking.js';
import { ServerError } from './backend-server.js';
import { countedView, type Measure, type PromptView, renderedView } from './prompt-view.js';
import type { ServedModel } from './served-model.js';

/** A probe may wait in a busy server's queue. */
const TIMEOUT_SECONDS = 10;
/** llama.cpp answers 500 when a template raises an error. */
const REFUSALS = [400, 422, 500];
const NO_SUCH_ROUTE = [404, 405, 501];

/** Chooses the best way to see a served model's prompts, with tools or without. Rejects if the server cannot be asked now. */
export async function viewOf(served: ServedModel, withTools: boolean): Promise<PromptView | undefined> {
  const { probes, parts } = served.backend;
  const { renderPrompt: onServer } = probes;
  const rendered =
    onServer &&
    (await renderedView(
      'server',
      asSent(served, (body) => onServer(body, serverOf(served))),
    ));
  if (rendered) {
    // The routes that render a prompt in older releases ignore tools, although the chat route shows them.
    const tools = sampleOf({}, { system: false, tools: 'offered' });
    const second = withTools && !(await rendered.shows(tools)) ? await countsOf(served) : undefined;
    return second && (await second.shows(tools)) ? second : rendered;
  }
  const { template } = parts;
  const fromFile = template && asSent(served, (body) => template.render(body).catch(() => undefined));
  return (fromFile && (await renderedView('chat_template', fromFile))) ?? countsOf(served);
}

/** The view through the server's counts of prompt tokens. */
export async function countsOf(served: ServedModel): Promise<PromptView | undefined> {
  const { probes, parts } = served.backend;
  if (!probes.mayGenerate) return undefined;
  return countedView(
    asSent(served, async (body) => {
      const reply = await serverOf(served).post(`${parts.server.url}/chat/completions`, { ...body, max_tokens: 1 });
      return Number(fieldsOf(reply['usage'])['prompt_tokens']) || 0;
    }),
  );
}

function serverOf({ backend }: ServedModel): Server {
  const { server } = backend.parts;
  return { get: (path) => server.get(path), post: (path, body) => server.post(path, body, TIMEOUT_SECONDS) };
}

/** Sends a probe as a client's request would be sent: with the deployment's template variables, and through the adapter's rules. */
function asSent<Result>(served: ServedModel, measure: Measure<Result>): Measure<Result> {
  const { settings, adapter } = served.backend;
  const defaults = { chat_template_kwargs: settings.extra_body['chat_template_kwargs'] };
  const send = async (given: ChatBody, trying: RewriteRule[] = []): ReturnType<Measure<Result>> => {
    const { family, rewrites } = served;
    const rules = [...(adapter.rules ?? []), ...rewrites.rulesFor('chat', trying)].filter(
      ({ name, optional }) => !optional || !rewrites.refuses(name),
    );
    const ruled = applyRules(overlay<ChatBody>(defaults, { ...given, model: served.name }), rules, {
      family,
      thinking: readSwitch(given, family)?.on,
    });
    const body = omit(ruled, ...settings.drop_fields);
    try {
      const result = await measure(body);
      rewrites.rememberRules('chat', trying);
      return result;
    } catch (error) {
      if (!(error instanceof ServerError) || ![...REFUSALS, ...NO_SUCH_ROUTE].includes(error.status)) throw error;
      const more = rewrites.rulesAfter(error.reason, body, family, trying);
      return more.length > 0 ? send(given, [...trying, ...more]) : undefined;
    }
  };
  return (given) => send(given);
}
