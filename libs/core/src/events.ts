import { randomInt } from 'node:crypto';
import type { Fields } from './fields.js';

/** The one reply form. Every backend dialect becomes these events, and every client API is written from them. */
export type ReplyEvent = TextEvent | CallEvent | ExtraEvent;

export interface TextEvent {
  type: 'reasoning' | 'text' | 'refusal';
  text: string;
}

/** A whole call: fragments are joined before any stage sees them. */
export interface CallEvent {
  type: 'call';
  call: ToolCall;
}

/** Fields that Telltale does not read, logprobs among them, on their way to the client. */
export interface ExtraEvent {
  type: 'extra';
  /** Where in a chat completion they stood. */
  scope: 'reply' | 'choice' | 'message';
  fields: Fields;
  /** They are the answer itself, as audio or an embedding is. */
  isAnswer?: boolean;
}

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text. */
  arguments: string;
  /** What its reader noticed: it stood in the text, its wrapping was off, or its arguments cannot be read. */
  inText?: boolean;
  malformed?: boolean;
  unreadable?: boolean;
  extra?: Fields;
}

export interface Usage {
  promptTokens: number;
  completionTokens: number;
  cachedTokens?: number;
  reasoningTokens?: number;
  /** The backend's own object, if it is in the form that chat clients read. */
  wire?: Fields;
}

/** How one choice ended. */
export interface Ending {
  /** The finish reason in chat's words; absent if the backend gave none. */
  reason?: string;
  /** The caller's stop string that ended the reply, where the server tells. */
  stopString?: string;
  /** For the whole reply, all choices together. */
  usage?: Usage;
}

const BROKEN_REASONS = new Set([undefined, '', 'abort', 'error', 'cancelled', 'timeout']);

/** Whether a failure cut the reply off. */
export function isBroken({ reason }: Ending): boolean {
  return BROKEN_REASONS.has(reason);
}

/** One step on a reply's way. `push` and `end` are synchronous; a stage releases what it holds before it ends. */
export interface Stage {
  push(event: ReplyEvent): void;
  end(ending: Ending): void;
}

/** The most text, in UTF-16 units, that one reply may have held back at a time. */
export const MAX_HELD_CHARS = 16 * 1024 * 1024;

const ID_ALPHABET = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

/** Nine letters and digits: the one form of id that every chat template accepts. */
export function newCallId(pick: (position: number) => number = () => randomInt(ID_ALPHABET.length)): string {
  return Array.from({ length: 9 }, (_, position) => ID_ALPHABET.charAt(pick(position) % ID_ALPHABET.length)).join('');
}
