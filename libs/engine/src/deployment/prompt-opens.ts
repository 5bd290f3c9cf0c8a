import {
  applyRules,
  type ChatBody,
  type ChatMessage,
  type Family,
  fieldsOf,
  type LastTurn,
  overlay,
} from '#engine/protocol';
import type { Backend } from './backend.js';
import { ASK_AGAIN_MS, renderersOf, type RenderSource } from './learning.js';

/** The members of a served model that this class reads. */
interface ProbedModel {
  readonly backend: Backend;
  readonly name: string;
  readonly family: Family;
  readonly fit: { assume(body: ChatBody): { body: ChatBody } };
  readonly splitsReasoning: boolean;
}

export type PromptSource = 'setting' | RenderSource | 'family';

export interface PromptEnding {
  opens: boolean;
  source: PromptSource;
}

const QUESTION: ChatMessage = { role: 'user', content: 'What time is it?' };
const CALL = { id: 'probe0001', type: 'function', function: { name: 'clock', arguments: '{}' } } as const;
const PROBES: Record<LastTurn, ChatMessage[]> = {
  user: [QUESTION],
  tool: [
    QUESTION,
    { role: 'assistant', content: '', tool_calls: [CALL] },
    { role: 'tool', tool_call_id: CALL.id, content: 'Noon.' },
  ],
};

/** Finds out whether the prompt ends inside the reasoning block, from a fixed conversation and never a user's. */
export class PromptOpens {
  private readonly answers = new Map<string, { ending: PromptEnding | Promise<PromptEnding>; until: number }>();

  constructor(private readonly served: ProbedModel) {}

  /** `thinking` is the request's switch, if it has one. */
  forRequest(body: ChatBody, thinking: boolean | undefined): boolean | Promise<boolean> {
    const { family, backend } = this.served;
    const splitsReasoning = backend.settings.prompt_opens_reasoning === 'auto' && this.served.splitsReasoning;
    const lastRole = body.messages.at(-1)?.role;
    const isPrefill =
      (lastRole === 'assistant' && body['continue_final_message'] === true) || body['add_generation_prompt'] === false;
    if (!family.markers || splitsReasoning || thinking === false || isPrefill) return false;
    const ending = this.after(lastRole === 'tool' ? 'tool' : 'user', thinking);
    return ending instanceof Promise ? ending.then(({ opens }) => opens) : ending.opens;
  }

  after(lastTurn: LastTurn, thinking?: true): PromptEnding | Promise<PromptEnding> {
    const key = `${lastTurn} ${thinking}`;
    const known = this.answers.get(key);
    if (known && known.until > performance.now()) return known.ending;

    const { backend } = this.served;
    const pending = this.decide(lastTurn, thinking).then((ending) => {
      const mayImprove = ending.source === 'family' && backend.probes.renderPrompt;
      this.answers.set(key, { ending, until: mayImprove ? performance.now() + ASK_AGAIN_MS : Infinity });
      const details = { last_turn: lastTurn, ...ending };
      backend.logOnce(`${key} ${ending.source}`, 'decided whether the prompt opens the reasoning block', details);
      return ending;
    });
    // While the server is asked again, requests use the previous answer.
    const ending = known?.ending ?? pending;
    this.answers.set(key, { ending, until: Infinity });
    return ending;
  }

  private async decide(lastTurn: LastTurn, thinking: true | undefined): Promise<PromptEnding> {
    const { family, backend } = this.served;
    const { prompt_opens_reasoning: setting } = backend.settings;
    if (setting !== 'auto') return { opens: setting, source: 'setting' };

    for (const [source, render] of renderersOf(backend)) {
      try {
        const prompt = await render(this.probe(lastTurn, thinking));
        if (prompt) return { opens: endsInsideBlock(prompt, family), source };
      } catch {
        // The next source decides.
      }
    }
    const thinks = family.thinking !== 'never' && (thinking ?? family.thinking !== 'off');
    return { opens: thinks && family.prompt_opens_after.includes(lastTurn), source: 'family' };
  }

  private probe(lastTurn: LastTurn, thinking: true | undefined): ChatBody {
    const { name, family, fit, backend } = this.served;
    const { chat_template_kwargs: variables } = backend.settings.extra_body;
    const body = { model: name, messages: PROBES[lastTurn], chat_template_kwargs: fieldsOf(variables) };
    const switched = overlay(body, (thinking && family.thinking_on) || {}) as ChatBody;
    return applyRules(fit.assume(switched).body, backend.adapter.rules ?? [], { family, thinking });
  }
}

function endsInsideBlock(prompt: string, { markers }: Family): boolean {
  return markers !== undefined && prompt.trimEnd().endsWith(markers.opener.trimEnd());
}
