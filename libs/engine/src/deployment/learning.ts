import { type ChatBody, type Family, fieldsOf, overlay, vouch } from '#engine/protocol';
import type { LearnedRow } from '#engine/models/families';
import { learn, type LearningResult, type Render } from '#engine/models/learning';
import type { Backend } from './backend.js';

export type RenderSource = 'chat_template' | 'server';

/** A server that could not show its prompt is asked again after this long. */
export const ASK_AGAIN_MS = 60_000;
/** The longest that requests wait for learning. A result that comes later is used from then on. */
const WAIT_MS = 3000;

/** The ways in which a deployment's prompts can be seen, the best first. */
export function renderersOf({ parts, probes }: Backend): [RenderSource, (body: ChatBody) => Promise<string>][] {
  const { template, server } = parts;
  const { renderPrompt: onServer } = probes;
  const renderers: ReturnType<typeof renderersOf> = template ? [['chat_template', template.render]] : [];
  return onServer ? [...renderers, ['server', (body) => onServer(body, server)]] : renderers;
}

/** Learns a served model's markup from its template, with the first request that needs it. */
export class Learning {
  /** What was learned, if the family lacked anything. */
  learned: { row: LearnedRow; source: RenderSource } | undefined;
  private pending: Promise<void> | undefined;
  private dueAt = 0;
  private isAwaited = true;

  constructor(
    private readonly backend: Backend,
    private readonly name: string,
    private readonly guessed: Family,
    private readonly adopt: (row: LearnedRow) => void,
  ) {
    if (backend.settings.family !== undefined || guessed.harmony) this.dueAt = Infinity;
  }

  /** Starts learning if it is due. Returns what a request should wait for, if anything. */
  ready(): Promise<void> | undefined {
    if (this.dueAt === Infinity || this.dueAt > performance.now()) return this.pending;
    this.dueAt = Infinity;
    const learning = this.learn();
    // While a server that failed is asked again, requests go on with what is known.
    if (!this.isAwaited) return undefined;
    this.isAwaited = false;
    this.pending = new Promise<void>((resolve) => {
      setTimeout(resolve, WAIT_MS).unref();
      void learning.then(resolve);
    }).then(() => (this.pending = undefined));
    return this.pending;
  }

  /** The server may have come back with another template. */
  expire(): void {
    const { settings, parts } = this.backend;
    if (settings.family !== undefined || this.guessed.harmony || (parts.template && this.learned?.source !== 'server'))
      return;
    this.dueAt = 0;
    this.isAwaited = true;
  }

  private async learn(): Promise<void> {
    const { backend } = this;
    let outcome: [RenderSource, LearningResult] | undefined;
    for (const [source, render] of renderersOf(backend)) {
      const result = await learn(this.asSent(render), this.guessed).catch(() => undefined);
      if (!result && source === 'server') this.dueAt = Math.min(this.dueAt, performance.now() + ASK_AGAIN_MS);
      if (result && (!outcome || !result.failed)) outcome = [source, result];
      if (result && !result.failed) break;
    }
    if (outcome ? outcome[1].failed : backend.parts.template) {
      backend.logOnce('not learned', "could not learn the model's markup from its template");
    }
    if (!outcome) return;
    const [source, { row }] = outcome;
    this.learned = Object.keys(row).length > 0 ? { row, source } : undefined;
    this.adopt(row);
    // The row is safe to log, because it holds only what the template wrote around a fixed conversation.
    const shown = vouch(JSON.stringify(row));
    if (this.learned) backend.logOnce(shown, "learned the model's markup from its template", { source, row: shown });
  }

  private asSent(render: (body: ChatBody) => Promise<string>): Render {
    const variables = fieldsOf(this.backend.settings.extra_body['chat_template_kwargs']);
    return (body) =>
      render(overlay<ChatBody>({ model: this.name, messages: [], chat_template_kwargs: variables }, body));
  }
}
