import {
  type ChatBody,
  type ChatMessage,
  contains,
  type ContentPart,
  type Fields,
  messageText,
} from '#engine/protocol';
import { type Mark, SAMPLE_PICTURE, sampleOf, sampleStep } from '../prompt/adapt/samples.js';
import { countsOf } from './prompt-probes.js';
import type { ServedModel } from './served-model.js';

type Turn = 'current' | 'earlier';

const PLAIN = sampleOf({}, { system: false, tools: 'none' });
const STEP = sampleOf({ turns: sampleStep }, { system: false, tools: 'offered' });
const TEMPLATE_FIELDS = ['chat_template', 'chat_template_kwargs', 'reasoning_effort', 'reasoning'];
const unknown = (): undefined => undefined;

/** What a template does with reasoning, pictures and switches. An answer is `undefined` if the server cannot show it. */
export class TemplateTraits {
  constructor(private readonly served: ServedModel) {}

  /** Whether the reasoning that came with a call is shown: in the current turn, or also in earlier turns. */
  showsReasoning(turn: Turn): Promise<boolean | undefined> {
    return this.showsBesideCall(['reasoning', 'reasoning_content'], turn).catch(unknown);
  }

  /** Whether the model's own words beside a call are shown. */
  showsTextBesideCall(): Promise<boolean | undefined> {
    return this.showsBesideCall(['content'], 'earlier').catch(unknown);
  }

  /** Only a rendered prompt can show this, because servers count a picture's tokens in different ways. */
  async showsPictureInResult(): Promise<boolean | undefined> {
    const { answers } = this.served;
    const view = await answers.view(true).catch(unknown);
    if (view?.source !== 'server') return undefined;
    const differ = async (): Promise<boolean> => (await view.differ(...withAndWithoutPicture(STEP))) === true;
    return answers.to('picture in result', differ).catch(unknown);
  }

  /** Whether the server accepts a picture from the user, and leaves it out of the prompt. */
  dropsPictures(): Promise<boolean> {
    return this.makesNoDifference('picture', ...withAndWithoutPicture(PLAIN));
  }

  /** Whether the prompt opens the reasoning block although this request has the family's switch off. */
  async ignoresThinkingOff(body: ChatBody): Promise<boolean> {
    const { family, promptOpens } = this.served;
    const { thinking_on: on, thinking_off: off = {} } = family;
    if (!family.markers || !(await promptOpens.after('user')).opens) return false;
    const isIgnored = await this.makesNoDifference('thinking', { ...PLAIN, ...on }, { ...PLAIN, ...off });
    return isIgnored && !mayHaveOwnSwitch(body, off);
  }

  /** Whether these two sets of request fields make different prompts. Token counts are too coarse to tell. */
  async heeds(one: Fields, other: Fields): Promise<boolean | undefined> {
    const view = await this.served.answers.view(false).catch(unknown);
    if (!view || view.source === 'token_counts') return undefined;
    return view.differ({ ...PLAIN, ...one }, { ...PLAIN, ...other }).catch(unknown);
  }

  /** A route that renders prompts may ignore more than the chat route does, so the chat route's counts must agree with it. */
  private makesNoDifference(question: string, one: ChatBody, other: ChatBody): Promise<boolean> {
    const { served } = this;
    const find = async (): Promise<boolean> => {
      const view = await served.answers.view(false);
      if (view?.source !== 'server' || (await view.differ(one, other)) !== false) return false;
      return (await (await countsOf(served))?.differ(one, other)) === false;
    };
    return served.answers.to(question, find).catch(() => false);
  }

  private async showsBesideCall(members: string[], turn: Turn): Promise<boolean | undefined> {
    const { answers, fit } = this.served;
    const view = await answers.view(true);
    if (!view) return undefined;
    const turns = (mark: Mark): ChatMessage[] => {
      const word = mark();
      const beside = Object.fromEntries(members.map((member) => [member, word]));
      const step = sampleStep(mark).map((one) => (one.tool_calls ? { ...one, ...beside } : one));
      return turn === 'current'
        ? step
        : [...step, { role: 'assistant', content: 'Done.' }, { role: 'user', content: 'Go on.' }];
    };
    return answers.to(`${members[0]} ${turn}`, () =>
      fit.arrivesAdapted(sampleOf({ turns }, { system: false, tools: 'offered' }), view),
    );
  }
}

/** A template may have a switch that no probe has tried: another field, or words such as `/no_think` in a message. */
function mayHaveOwnSwitch(body: ChatBody, probed: Fields): boolean {
  const fields = Object.fromEntries(
    TEMPLATE_FIELDS.flatMap((name) => (body[name] == null ? [] : [[name, body[name]]])),
  );
  return !contains(probed, fields) || body.messages.some((message) => /think|reason/i.test(messageText(message)));
}

function withAndWithoutPicture(sample: ChatBody): [ChatBody, ChatBody] {
  const endingWith = (...more: ContentPart[]): ChatBody => ({
    ...sample,
    messages: sample.messages.map((one, at, all) =>
      at === all.length - 1 ? { ...one, content: [{ type: 'text', text: 'Here.' }, ...more] } : one,
    ),
  });
  return [endingWith(), endingWith(SAMPLE_PICTURE)];
}
