import { type Fields, type GatewayError, type ReplyEvent, type Report, writeJson } from '#core';
import type { Closing, StreamEncoder } from '../api.js';
import { openAiErrorBody } from '../openai-error.js';
import { SSE_COMMENT, SSE_DONE, sseEvent } from '../sse.js';
import { Extras } from './extras.js';
import { wireUsage } from './wire.js';

/** What chat and completions streams share: chunks of choices, a finishing chunk each, usage, `[DONE]`. */
export abstract class ChoiceStream implements StreamEncoder {
  private readonly extras: (Extras | undefined)[] = [];
  private readonly begun: boolean[] = [];
  private readonly opening: string;
  /** The members of a choice in a chunk that comes before all its others. */
  protected readonly greeting?: string;

  constructor(
    private readonly head: Fields,
    private readonly includeUsage: boolean,
  ) {
    this.opening = `data: ${JSON.stringify(head).slice(0, -1)}`;
  }

  /** The members of a choice that carry this event, as JSON text. With no event, those of a choice that adds nothing. */
  protected abstract payload(event: ReplyEvent | undefined, choice: number, message: Fields | undefined): string;

  open(): string {
    return '';
  }

  push(event: ReplyEvent, choice: number): string {
    if (event.type !== 'extra') return this.chunk(event, choice);
    (this.extras[choice] ??= new Extras()).add(event);
    return event.isAnswer ? this.chunk(undefined, choice) : '';
  }

  keepAlive(): string {
    return SSE_COMMENT;
  }

  finish({ endings, usage, report }: Closing): string {
    const chunks = endings.map(({ reason }, choice) => this.chunk(undefined, choice, reason, report));
    if (this.includeUsage && usage) chunks.push(sseEvent({ ...this.head, choices: [], usage: wireUsage(usage) }));
    return chunks.join('') + SSE_DONE;
  }

  fail(error: GatewayError, report?: Report): string {
    return sseEvent(openAiErrorBody(error, report)) + SSE_DONE;
  }

  /** This runs for every token, so it joins ready-made text and builds no object. */
  private chunk(event: ReplyEvent | undefined, choice: number, reason?: string, report?: Report): string {
    const extras = this.extras[choice];
    this.extras[choice] = undefined;
    const payload = this.payload(event, choice, extras?.message);
    const finish = reason ? JSON.stringify(reason) : 'null';
    const last = members(extras?.reply) + members(report && { telltale: report });
    const greeting = this.begun[choice] || !this.greeting ? '' : this.frame(choice, this.greeting, 'null', '');
    this.begun[choice] = true;
    return greeting + this.frame(choice, payload + members(extras?.choice), finish, last);
  }

  private frame(choice: number, payload: string, finish: string, last: string): string {
    return `${this.opening},"choices":[{"index":${choice},${payload},"finish_reason":${finish}}]${last}}\n\n`;
  }
}

/** An object's members as JSON text, each led by a comma. */
export function members(fields: Fields | undefined): string {
  const inner = fields ? writeJson(fields).slice(1, -1) : '';
  return inner && `,${inner}`;
}
