// The ways to find out what reaches a model: reading its prompt, or comparing the server's counts of prompt tokens.
import { type ChatBody, fieldsOf, writeJson } from '#engine/protocol';
import { MARKER } from '../prompt/adapt/samples.js';

/** Gives a conversation's prompt, or its number of tokens. It is `undefined` if the conversation is refused. */
export type Measure<Result> = (body: ChatBody) => Promise<Result | undefined>;

export interface PromptView {
  source: 'server' | 'chat_template' | 'token_counts';
  /** Whether the conversation is accepted, and all of its marker words reach the prompt. */
  shows(body: ChatBody): Promise<boolean>;
  /** Whether two conversations make different prompts. It is `undefined` if either is refused. */
  differ(one: ChatBody, other: ChatBody): Promise<boolean | undefined>;
}

/** No tokenizer has this text as a few tokens, and it fits into a function's name. */
const PADDING = 'q7x9'.repeat(12);
const CONTROL_WORDS = ['zqaa', 'zqab', 'zqac', 'zqad'];
/** A probe needs a control: if plain user text does not show up, nothing can be learned. */
export const CONTROL: ChatBody = { model: '', messages: [{ role: 'user', content: CONTROL_WORDS.join(' ') }] };

export async function renderedView(
  source: PromptView['source'],
  render: Measure<string>,
): Promise<PromptView | undefined> {
  const view: PromptView = {
    source,
    async shows(body) {
      const prompt = await render(body);
      return prompt !== undefined && markersIn(body).every((marker) => prompt.includes(marker));
    },
    differ: (one, other) => differ(render, one, other),
  };
  return (await view.shows(CONTROL)) ? view : undefined;
}

/** A marker word arrives if the count grows when the word is made longer. */
export async function countedView(count: Measure<number>): Promise<PromptView | undefined> {
  // Every template accepts the control, and a conversation that it has accepted with shorter words. A failure here proves nothing.
  const countValid = async (body: ChatBody): Promise<number> => {
    const tokens = await count(body);
    if (tokens === undefined) throw new Error('The server failed a valid probe.');
    return tokens;
  };
  const plain = await countValid(CONTROL);
  // A server that leaves cached tokens out of its count gives a lower one the second time.
  if (!plain || (await countValid(CONTROL)) !== plain) return undefined;
  const unit = ((await countValid(padded(CONTROL, CONTROL_WORDS))) - plain) / CONTROL_WORDS.length;
  if (unit < 4) return undefined;
  return {
    source: 'token_counts',
    async shows(body) {
      const base = await count(body);
      if (base === undefined) return false;
      const arrivals = async (markers: string[]): Promise<number> =>
        Math.round(((await countValid(padded(body, markers))) - base) / unit);
      const markers = markersIn(body);
      const total = await arrivals(markers);
      if (total <= markers.length && markers.length === (writeJson(body).match(MARKER)?.length ?? 0))
        return total === markers.length;
      // Some word shows more than once, which could hide the loss of another.
      for (const marker of markers) if ((await arrivals([marker])) < 1) return false;
      return true;
    },
    differ: (one, other) => differ(count, one, other),
  };
}

async function differ<Result>(measure: Measure<Result>, one: ChatBody, other: ChatBody): Promise<boolean | undefined> {
  const results = [await measure(one), await measure(other)];
  return results.includes(undefined) ? undefined : results[0] !== results[1];
}

function markersIn(body: ChatBody): string[] {
  return [...new Set(writeJson(body).match(MARKER))];
}

function padded(body: ChatBody, markers: readonly string[]): ChatBody {
  const json = writeJson(body).replace(MARKER, (marker) => (markers.includes(marker) ? marker + PADDING : marker));
  return fieldsOf(JSON.parse(json)) as ChatBody;
}
