import { type ChatBody, type ChatMessage, GatewayError, isTextOnly, writeJson } from '#engine/protocol';
import {
  type Adapted,
  adapted,
  ADAPTATION_NAMES,
  type AdaptationName,
  describesTools,
} from '../prompt/adapt/adaptations.js';
import { type Context, sampleOf } from '../prompt/adapt/samples.js';
import { GENERAL_FIXES, type Shape, SHAPES } from '../prompt/adapt/shapes.js';
import { NotLearned, RENEW_MS } from './probe-answers.js';
import { CONTROL, type PromptView } from './prompt-view.js';
import type { ServedModel } from './served-model.js';

/** These give a model the ids that it was trained on, which no probe can show. */
const ID_RULES: readonly AdaptationName[] = ['nine_character_ids', 'function_index_ids'];
const PICTURES = 'a picture';
const RESULT_PICTURES = 'a picture in a tool result';

/** The adaptations that make a shape arrive, which may be none. It is `lost` if no adaptation does. */
export type Fix = readonly AdaptationName[] | 'lost';

export interface Fitted extends Adapted {
  /** The names of the shapes that the template loses or refuses as they were sent. */
  readonly losses: readonly string[];
}

/** Learns which shapes of conversation reach one served model, and adapts a request so that all of it does. */
export class PromptFit {
  /** Adaptations that have made the server accept a live request which it had refused, each with the time of that. */
  private readonly confirmed = new Map<AdaptationName, number>();

  constructor(private readonly served: ServedModel) {}

  /** Adapts a request by what is assumed of the model, without asking the server. `trying` are being tried after a refusal. */
  assume(body: ChatBody, trying: readonly AdaptationName[] = [], view?: PromptView): Adapted {
    const { family, backend } = this.served;
    // Only the server's own rendering is better evidence than the family, and nothing overrules the operator.
    const isLearned = view?.source === 'server' && backend.settings.mode === 'repair' && !this.served.hasOwnHistory;
    const since = performance.now() - RENEW_MS;
    const isDue = (name: AdaptationName): boolean =>
      trying.includes(name) ||
      (this.confirmed.get(name) ?? -Infinity) > since ||
      ((family.history as readonly string[]).includes(name) && (!isLearned || ID_RULES.includes(name)));
    return adapted({ body, applied: [] }, ADAPTATION_NAMES.filter(isDue), family);
  }

  /** Adapts only what would be lost or refused. It waits until that is known, and throws a 400 if a part cannot arrive. */
  async fit(given: ChatBody, trying?: readonly AdaptationName[]): Promise<Fitted> {
    const losses: string[] = [];
    const forMedia = given.messages.every(isTextOnly) ? [] : await this.fixForMedia(given, losses);
    const start = (view?: PromptView): Adapted =>
      adapted(this.assume(given, trying, view), forMedia, this.served.family);
    if (!SHAPES.some((shape) => shape.isIn(given))) return { losses, ...start() };
    let view: PromptView | undefined;
    try {
      view = await this.served.answers.view(Boolean(given.tools?.length));
      const assumed = start(view);
      const fitted = view ? await this.fixShapes(assumed, 0, view, losses) : assumed;
      return { losses, ...(this.observes ? assumed : fitted) };
    } catch (error) {
      if (!(error instanceof NotLearned)) throw error;
      return { losses: [], ...(view && !this.observes ? this.fixKnownShapes(start(), view) : start()) };
    }
  }

  /** Whether all of a sample reaches the prompt, once it is adapted as a request would be. */
  arrivesAdapted(sample: ChatBody, view: PromptView): Promise<boolean> {
    return this.arrives(this.assume(sample, [], view), 0, view);
  }

  confirm(names: readonly AdaptationName[]): void {
    for (const name of names) this.confirmed.set(name, performance.now());
  }

  forget(): void {
    this.confirmed.clear();
  }

  /** What the template does with every shape in an agent's request, for `doctor`. It is absent if that cannot be found out. */
  async survey(): Promise<{ view: PromptView; fixes: Map<string, Fix> } | undefined> {
    try {
      const { answers, traits } = this.served;
      const view = await answers.view(true);
      if (!view) return undefined;
      const fixes = new Map<string, Fix>();
      const context: Context = { system: true, tools: 'offered' };
      for (const shape of SHAPES) {
        const fix = await this.fixFor(shape, context, view);
        fixes.set(shape.name, fix);
        if (shape.name === 'tools' && fix.length > 0)
          context.tools = fix.includes('tools_in_prompt') ? 'described' : 'none';
      }
      if (await traits.dropsPictures()) fixes.set(PICTURES, 'lost');
      else if ((await traits.showsPictureInResult()) === false) fixes.set(RESULT_PICTURES, ['result_media_as_user']);
      return { view, fixes };
    } catch (error) {
      if (error instanceof NotLearned) return undefined;
      throw error;
    }
  }

  private get observes(): boolean {
    return this.served.backend.settings.mode === 'observe';
  }

  /** Media leave a tool result unless the template is known to show them there. */
  private async fixForMedia({ messages }: ChatBody, losses: string[]): Promise<AdaptationName[]> {
    const { traits } = this.served;
    const inResults = messages.some((message) => message.role === 'tool' && !isTextOnly(message));
    const isShown = inResults && (await traits.showsPictureInResult());
    const mustShow = messages.filter(({ role }) => role === 'user' || (role === 'tool' && !isShown));
    if (mustShow.some(hasPicture) && (await traits.dropsPictures())) {
      if (!this.observes) throw cannotArrive(PICTURES);
      losses.push(PICTURES);
    } else if (inResults && isShown === false) losses.push(RESULT_PICTURES);
    return inResults && !isShown && !this.observes ? ['result_media_as_user'] : [];
  }

  /** Applies the fix for each shape in the request, from the shape at this position on. */
  private async fixShapes(start: Adapted, position: number, view: PromptView, losses?: string[]): Promise<Adapted> {
    let request = start;
    for (const shape of SHAPES.slice(position)) {
      if (!shape.isIn(request.body)) continue;
      const fix = await this.fixFor(shape, contextOf(request), view);
      if (fix.length > 0) losses?.push(shape.name);
      if (fix !== 'lost') request = adapted(request, fix, this.served.family, shape);
      else if (losses && !this.observes) throw cannotArrive(shape.name);
    }
    return request;
  }

  /** One probe that fails must not undo what the others have shown. This asks the server nothing. */
  private fixKnownShapes(start: Adapted, view: PromptView): Adapted {
    return SHAPES.reduce((request, shape) => {
      const question = questionFor(shape, contextOf(request), view);
      const fix = this.served.answers.peek(question) as Fix | undefined;
      return fix && fix !== 'lost' && shape.isIn(request.body)
        ? adapted(request, fix, this.served.family, shape)
        : request;
    }, start);
  }

  /** The smallest change after which the shape's sample arrives, once the later shapes in it have been fixed too. */
  private fixFor(shape: Shape, context: Context, view: PromptView): Promise<Fix> {
    return this.served.answers.to(questionFor(shape, context, view), async () => {
      const sample = this.assume(sampleOf(shape, context), [], view);
      const start: Adapted = { body: sample.body, applied: context.tools === 'described' ? ['tools_in_prompt'] : [] };
      const arrives = (request: Adapted): Promise<boolean> => this.arrives(request, SHAPES.indexOf(shape) + 1, view);
      const search = async (): Promise<Fix> => {
        const tried = new Set<string>();
        for (const fix of [[], ...shape.fixes, ...GENERAL_FIXES]) {
          const candidate = adapted(start, fix, this.served.family, shape);
          const isNew = tried.size < tried.add(writeJson(candidate.body)).size;
          if (isNew && (await arrives(candidate))) return fix;
        }
        return 'lost';
      };
      const fix = await search();
      if (fix.length === 0) return fix;
      // A failing server answers as a template that refuses does. So a loss counts only if it repeats after a good control.
      if (!(await view.shows(CONTROL))) throw new NotLearned();
      if (fix === 'lost') return search();
      return (await arrives(start)) ? [] : fix;
    });
  }

  private async arrives(sample: Adapted, position: number, view: PromptView): Promise<boolean> {
    const request = await this.fixShapes(sample, position, view);
    // If a later shape had to describe the tools, it is the first shape, the tools themselves, that did not arrive.
    if (position === 1 && describesTools(request) && !describesTools(sample)) return false;
    return view.shows(request.body);
  }
}

function questionFor(shape: Shape, context: Context, view: PromptView): string {
  return `${view.source} ${shape.name} ${context.system} ${context.tools}`;
}

function contextOf(request: Adapted): Context {
  const { messages, tools } = request.body;
  const offered = describesTools(request) ? 'described' : 'offered';
  return { system: messages[0]?.role === 'system', tools: tools?.length ? offered : 'none' };
}

function hasPicture({ content }: ChatMessage): boolean {
  return Array.isArray(content) && content.some(({ type }) => type === 'image_url');
}

function cannotArrive(part: string): GatewayError {
  const message = `The model's chat template drops or refuses ${part}, however it is written. The model would not see the whole request.`;
  return new GatewayError(400, message, { code: 'prompt_incomplete', param: 'messages' });
}
