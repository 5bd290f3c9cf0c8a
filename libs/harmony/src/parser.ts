import { isFields, newCallId, parseJson, type ToolCall } from '#core';
import { Markers, type Reading, type Tape, type TextSink } from '#scanning';
import { type Header, readHeader } from './header.js';

/** Where the parts of a harmony transcript go. */
export interface HarmonySink {
  offersTools: boolean;
  text(type: 'reasoning' | 'text', text: string): void;
  /** `markup` is the message as it was written. The name is empty if it had no recipient. */
  call(call: ToolCall, markup: string): void;
  /** The markers around a message that is no call were off. */
  strayMarker(): void;
}

const MESSAGE = '<|message|>';
const CLOSERS = ['<|end|>', '<|call|>', '<|return|>'];
const OPENERS = ['<|start|>', '<|channel|>'];
const HEADER_ENDS = Markers.of(MESSAGE, ...CLOSERS);
const BODY_ENDS = Markers.of(...CLOSERS, ...OPENERS);
/** Within a body, only a whole header shows that the model forgot to close the message before it. */
const NEXT_HEADERS = [
  '<|start|>assistant<|channel|>',
  '<|start|>assistant to=',
  '<|channel|>final<|message|>',
  '<|channel|>commentary to=',
];

/** Reads what a model wrote after `<|start|>assistant`. It accepts every known slip, and loses no text. */
export class HarmonyParser {
  private readonly written = new Set<string>();

  constructor(
    private readonly tape: Tape,
    private readonly sink: HarmonySink,
  ) {}

  *read(): Reading {
    const { tape } = this;
    for (let first = true; ; first = false) {
      const gap = yield* tape.space();
      if (!(yield* tape.peek())) return;
      if (yield* tape.accept(...CLOSERS)) continue;
      if (yield* tape.sees(...OPENERS, MESSAGE, 'to=functions.', 'assistant<|', 'assistant to=')) {
        yield* this.message();
        continue;
      }
      // Text outside any message is meant for the user. A server that strips the markers sends nothing else.
      if (!first) this.sink.strayMarker();
      const write = this.writer('text');
      if (first && gap) write(gap);
      yield* this.body(write, true);
    }
  }

  private *message(): Reading {
    const [written, headerEnd] = yield* this.tape.readUntil(HEADER_ENDS);
    const header = readHeader(written);
    if (headerEnd === MESSAGE) {
      yield* this.tape.accept(MESSAGE);
      if (yield* this.streams(header)) return;
    }
    // A header that the token limit cut has nothing in it to lose, unless it names a function.
    if (!headerEnd && !header.recipient && (!header.channel || /^(?:<\|?\w*|t|to|to=)?$/.test(header.overflow))) return;
    let body = headerEnd === MESSAGE ? '' : header.overflow;
    const [closer, rest] = yield* this.tape.record(this.body((text) => (body += text), false));
    const wellFormed = header.wellFormed && headerEnd === MESSAGE;
    this.deliver({ ...header, wellFormed }, body, closer, written + (headerEnd === MESSAGE ? MESSAGE : '') + rest);
  }

  /** Passes the body on as it comes, unless what it is can be told only at its end. */
  private *streams({ channel, recipient, impersonates, wellFormed }: Header): Reading<boolean> {
    if (recipient || impersonates || !channel) return false;
    if (channel === 'commentary' && this.sink.offersTools && (yield* this.tape.peek()) === '{') return false;
    if (!wellFormed) this.sink.strayMarker();
    yield* this.body(this.writer(channel === 'analysis' ? 'reasoning' : 'text'), channel === 'final');
    return true;
  }

  private deliver(header: Header, body: string, closer: string | undefined, markup: string): void {
    const { channel, recipient, impersonates, wellFormed } = header;
    if (impersonates) return this.sink.strayMarker();
    const looksLikeArguments = channel === 'commentary' && this.sink.offersTools && isFields(parseJson(body));
    if (recipient || closer === '<|call|>' || looksLikeArguments) {
      const name = recipient?.replace(/^functions\./, '') ?? '';
      return this.sink.call({ id: newCallId(), name, arguments: body, malformed: !wellFormed }, markup);
    }
    if (!wellFormed) this.sink.strayMarker();
    const isReasoning = channel ? channel === 'analysis' : closer === '<|end|>';
    if (body) this.writer(isReasoning ? 'reasoning' : 'text')(body);
  }

  /** Reads a body and returns its closer. In an answer, a closer with more prose after it is part of the prose. */
  private *body(write: TextSink, isAnswer: boolean): Reading<string | undefined> {
    const { tape } = this;
    for (let marker; (marker = yield* tape.passUntil(BODY_ENDS, write));) {
      if (yield* tape.sees(...NEXT_HEADERS)) break;
      yield* tape.accept(marker);
      if (!CLOSERS.includes(marker)) write(marker);
      else if (!isAnswer) return marker;
      else {
        const gap = yield* tape.space();
        if (!(yield* tape.peek()) || (yield* tape.sees(...OPENERS, ...CLOSERS))) return marker;
        write(marker + gap);
      }
    }
    return undefined;
  }

  /** Two messages of one kind become two paragraphs. */
  private writer(type: 'reasoning' | 'text'): TextSink {
    let separator = this.written.has(type) ? '\n\n' : '';
    return (text) => {
      this.written.add(type);
      this.sink.text(type, separator + text);
      separator = '';
    };
  }
}
