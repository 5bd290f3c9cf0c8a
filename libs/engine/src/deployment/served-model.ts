import type { Family, TransportName } from '#engine/protocol';
import type { LearnedRow } from '#engine/models/families';
import type { Backend } from './backend.js';
import { countsCachedTokens } from './cached-tokens.js';
import { Learning } from './learning.js';
import type { TokenLimits } from './model-list.js';
import { ProbeAnswers } from './probe-answers.js';
import { PromptFit } from './prompt-fit.js';
import { PromptOpens } from './prompt-opens.js';
import { Rewrites } from './rewrites.js';
import { TemplateTraits } from './template-traits.js';

/** A server can be restarted with other flags between two requests, so what was seen of it holds only this long. */
const KNOWN_MS = 10 * 60_000;

/** A model as one server serves it: what the settings say about it, and what has been learned since. */
export class ServedModel {
  family: Family;
  /** The operator has said what the template demands of a conversation. */
  readonly hasOwnHistory: boolean;
  readonly answers = new ProbeAnswers(this);
  readonly fit = new PromptFit(this);
  readonly traits = new TemplateTraits(this);
  promptOpens: PromptOpens;
  readonly learning: Learning;
  readonly rewrites: Rewrites;
  private splitAt = -Infinity;
  private hasShownReasoning = false;
  private streamProbe: { answer: Promise<boolean>; at: number } | undefined;
  private cacheProbe: { answer: Promise<boolean | undefined>; at: number } | undefined;

  constructor(
    readonly backend: Backend,
    readonly name: string,
  ) {
    const { adapter } = backend;
    this.family = this.familyWith({});
    this.hasOwnHistory = backend.parts.families.setsHistory(this.family.name);
    this.promptOpens = new PromptOpens(this);
    this.learning = new Learning(backend, name, this.family, (row) => {
      this.family = this.familyWith(row);
      this.promptOpens = new PromptOpens(this);
    });
    this.rewrites = new Rewrites(adapter.concessions);
  }

  /** The limits in the model's settings, or else those that the server lists. */
  get limits(): TokenLimits {
    const { settings, parts } = this.backend;
    const listed = parts.list.limitsOf(this.name);
    return {
      contextWindow: settings.context_window ?? listed.contextWindow,
      maxOutputTokens: settings.max_output_tokens ?? listed.maxOutputTokens,
    };
  }

  /** The transport for a request that needs nothing special. */
  get transport(): TransportName {
    const { settings, adapter } = this.backend;
    const chosen = settings.transport ?? adapter.defaultTransport?.(this.family) ?? 'chat';
    if (this.rewrites.refuses('transport')) return 'chat';
    if (chosen !== 'raw') return chosen;
    return settings.mode === 'observe' || !this.family.harmony ? 'chat' : 'raw';
  }

  /** Whether it can continue an answer that has begun. */
  get canContinue(): boolean {
    return this.transport === 'raw' || this.backend.adapter.continuation?.(this.family) !== undefined;
  }

  /** The server has lately sent a reasoning field, so its content is not the inside of a reasoning block. */
  get splitsReasoning(): boolean {
    return isRecent(this.splitAt);
  }

  /** Nothing says yet that the server accepts more than OpenAI's fields, or that the model needs more. */
  get mayBeStrict(): boolean {
    const { adapter, settings, parts } = this.backend;
    const isKnown = this.family.name !== 'generic' || settings.family !== undefined || parts.template !== undefined;
    return adapter.mayBeStrict === true && !isKnown && !this.hasShownReasoning;
  }

  /** Whether `prompt_tokens` includes cached tokens. That stays unknown if the server may not be probed. */
  async countsCachedTokens(): Promise<boolean | undefined> {
    if (!this.backend.probes.mayGenerate) return undefined;
    if (!this.cacheProbe || !isRecent(this.cacheProbe.at)) {
      this.cacheProbe = { answer: countsCachedTokens(this.backend.parts.server, this.name), at: performance.now() };
    }
    const answer = await this.cacheProbe.answer;
    if (answer === undefined) this.cacheProbe = undefined;
    return answer;
  }

  /** Whether a stream that ends with token counts of zero has failed. */
  async countsStreams(): Promise<boolean> {
    const { probes, parts } = this.backend;
    if (!probes.countsStreams) return false;
    if (!this.streamProbe || !isRecent(this.streamProbe.at)) {
      this.streamProbe = { answer: probes.countsStreams(this.name, parts.server), at: performance.now() };
    }
    return this.streamProbe.answer.catch((error: unknown) => {
      // A busy server proves nothing. One that fails the probe has most likely failed the stream too.
      if (error instanceof Error && error.name === 'TimeoutError') return false;
      this.streamProbe = undefined;
      return true;
    });
  }

  /** Whether reasoning that is put back on a call would reach the model: in the current turn, or in earlier ones too. */
  async showsReasoning(turn: 'current' | 'earlier'): Promise<boolean> {
    if (this.backend.settings.mode === 'observe') return false;
    const learned = this.transport === 'chat' ? await this.traits.showsReasoning(turn) : undefined;
    return learned ?? (turn === 'current' && this.family.thinking !== 'never');
  }

  /** A server that went away may come back with other flags, or another template. */
  forget(): void {
    this.rewrites.forget();
    this.learning.expire();
    this.answers.forget();
    this.fit.forget();
  }

  noteReasoning(): void {
    this.hasShownReasoning = true;
  }

  noteSplitting(splits: boolean): void {
    this.splitAt = splits ? performance.now() : -Infinity;
  }

  noteChatInstead(cause: 'response_format' | 'images' | 'n' | 'logprobs'): void {
    this.backend.logOnce(`raw ${cause}`, 'using the chat transport in place of raw', { cause });
  }

  private familyWith(learned: LearnedRow): Family {
    const { settings, parts } = this.backend;
    const { families } = parts;
    const family = families.get(families.nameFor(settings, this.name), this.name, learned);
    // An operator who says that the prompt opens a reasoning block knows more than the family does.
    const lacksMarkers = settings.prompt_opens_reasoning === true && !family.markers && !family.harmony;
    return lacksMarkers ? { ...family, markers: families.get('generic').markers, thinking: 'always' } : family;
  }
}

function isRecent(time: number): boolean {
  return performance.now() - time < KNOWN_MS;
}
