import { type Fields, isFields, parseJson, type ReplyEvent, type TextEvent, type ToolCall } from '#core';

export type Emit = (type: string, fields?: Fields) => void;

/** Nothing reads it, but some clients discard thinking that has none. */
const SIGNATURE = 'unsigned';

/** Turns reply events into content blocks, telling `emit` of each step. A whole reply is the same with nobody listening. */
export class Blocks {
  readonly finished: Fields[] = [];
  /** Unknown top-level fields of the backend's reply. */
  readonly extras: Fields = {};
  refused = false;
  private draft: { type: 'thinking' | 'text'; text: string } | undefined;

  constructor(private readonly emit: Emit) {}

  push(event: ReplyEvent): void {
    if (event.type === 'call') this.call(event.call);
    else if (event.type !== 'extra') this.write(event);
    else if (event.scope === 'reply') Object.assign(this.extras, event.fields);
  }

  close(): void {
    if (!this.draft) return;
    const { type, text } = this.draft;
    this.draft = undefined;
    if (type === 'text') return this.stop({ type, text });
    this.delta({ type: 'signature_delta', signature: SIGNATURE });
    this.stop({ type, thinking: text, signature: SIGNATURE });
  }

  private write({ type: kind, text }: TextEvent): void {
    if (text === '') return;
    this.refused ||= kind === 'refusal';
    const type = kind === 'reasoning' ? 'thinking' : 'text';
    if (this.draft?.type !== type) {
      this.start(type === 'text' ? { type, text: '' } : { type, thinking: '', signature: '' });
      this.draft = { type, text: '' };
    }
    this.draft.text += text;
    this.delta(type === 'text' ? { type: 'text_delta', text } : { type: 'thinking_delta', thinking: text });
  }

  private call({ id, name, arguments: written }: ToolCall): void {
    const parsed = parseJson(written || '{}');
    // An observed model's broken arguments come this far, and the SDK would silently read them as `{}`.
    const input = isFields(parsed) ? parsed : { INVALID_JSON: written };
    this.start({ type: 'tool_use', id, name, input: {} });
    this.delta({ type: 'input_json_delta', partial_json: input === parsed ? written : JSON.stringify(input) });
    this.stop({ type: 'tool_use', id, name, input });
  }

  private start(block: Fields): void {
    this.close();
    this.emit('content_block_start', { index: this.finished.length, content_block: block });
  }

  private delta(delta: Fields): void {
    this.emit('content_block_delta', { index: this.finished.length, delta });
  }

  private stop(block: Fields): void {
    this.emit('content_block_stop', { index: this.finished.length });
    this.finished.push(block);
  }
}
