import type { ReplyEvent } from '#core';
import type { Delivery } from '../delivery/delivery.js';

/**
 * Stands between one attempt and the client. Reasoning passes at once, and so does a streamed answer, which commits
 * the request to this attempt. All else waits until the attempt is chosen.
 */
export class Gate {
  /** How much text has passed, in UTF-16 units. */
  passedChars = 0;
  /** The client has had a part of the answer, so that no other attempt can take this one's place. */
  committed = false;
  isLive: boolean;
  private readonly waiting: ReplyEvent[][] = [];
  private holdsAnswer = false;

  constructor(private readonly delivery: Delivery) {
    this.isLive = delivery.isLive;
  }

  push(event: ReplyEvent, choice: number): void {
    if (event.type === 'extra' && !event.isAnswer) return addExtra((this.waiting[choice] ??= []), event);
    // Reasoning waits only behind an answer that waits, so that their order is kept.
    const mustWait = event.type === 'reasoning' ? this.holdsAnswer : !this.isLive;
    if (mustWait) {
      this.holdsAnswer = true;
      (this.waiting[choice] ??= []).push(event);
      return;
    }
    this.releaseChoice(choice);
    this.delivery.push(event, choice);
    this.committed ||= event.type !== 'reasoning';
    this.passedChars += 'text' in event ? event.text.length : 1;
  }

  flush(): void {
    this.delivery.flush();
  }

  /** The reply has ended. What the stages still let go of must not commit an attempt that may yet prove broken. */
  close(): void {
    this.isLive = false;
  }

  /** This is the attempt that the client gets. */
  release(): void {
    this.waiting.forEach((_, choice) => this.releaseChoice(choice));
  }

  private releaseChoice(choice: number): void {
    const waiting = this.waiting[choice];
    if (waiting?.length) for (const event of waiting.splice(0)) this.delivery.push(event, choice);
  }
}

/** Servers repeat a reply's own fields in every chunk, so those do not pile up. */
function addExtra(waiting: ReplyEvent[], event: ReplyEvent & { type: 'extra' }): void {
  const last = waiting.at(-1);
  if (event.scope === 'reply' && last?.type === 'extra' && last.scope === 'reply') {
    Object.assign(last.fields, event.fields);
  } else waiting.push(event);
}
