import { type Fields, fieldsOf, listOf, type ReplyEvent, type TextEvent, type ToolCall } from '#core';
import { itemId } from './ids.js';
import { CALL_KINDS, type Draft, itemOf, type ItemStatus, partOf, TEXT_KINDS } from './items.js';
import type { Seal } from './seal.js';
import { customInput, type Toolbox } from './toolbox.js';

export type Emit = (type: string, fields: Fields) => void;

export interface OutputContext {
  /** What the items' ids are made from. */
  stem: string;
  toolbox: Toolbox;
  seal: Seal;
}

/** Turns reply events into output items, telling `emit` of each step. A whole reply is the same with nobody listening. */
export class Output {
  /** Unknown top-level fields of the backend's reply. */
  readonly extras: Fields = {};
  private readonly finished: Fields[] = [];
  private draft: Draft | undefined;
  private pendingLogprobs: unknown[] = [];

  constructor(
    private readonly context: OutputContext,
    private readonly emit: Emit,
  ) {}

  push(event: ReplyEvent): void {
    if (event.type === 'call') this.call(event.call);
    else if (event.type !== 'extra') this.write(event);
    else if (event.scope === 'reply') Object.assign(this.extras, event.fields);
    else for (const entry of listOf(fieldsOf(event.fields['logprobs'])['content'])) this.pendingLogprobs.push(entry);
  }

  /** The items so far, with the one being written in this state. */
  items(status: ItemStatus): Fields[] {
    return this.draft ? [...this.finished, itemOf(this.draft, status, [partOf(this.draft)])] : [...this.finished];
  }

  close(status: ItemStatus): void {
    const { draft } = this;
    if (!draft) return;
    this.draft = undefined;
    if (draft.type === 'text') this.takeLogprobs(draft);
    const { textEvent, partEvent, member } = TEXT_KINDS[draft.type];
    const part = partOf(draft);
    this.emit(`${textEvent}.done`, { ...draft.address, [member]: draft.text, logprobs: part['logprobs'] });
    this.emit(`${partEvent}.done`, { ...draft.address, part });
    const item = itemOf(draft, status, [part]);
    if (draft.type === 'reasoning') item['encrypted_content'] = this.context.seal.close(draft.text);
    this.finishItem(item);
  }

  private write({ type, text }: TextEvent): void {
    if (text === '') return;
    const draft = this.draft?.type === type ? this.draft : this.begin(type);
    draft.text += text;
    const logprobs = type === 'text' ? this.takeLogprobs(draft) : undefined;
    this.emit(`${TEXT_KINDS[type].textEvent}.delta`, { delta: text, logprobs, ...draft.address });
  }

  private begin(type: Draft['type']): Draft {
    this.close('completed');
    const { prefix, index, partEvent } = TEXT_KINDS[type];
    const draft: Draft = { type, text: '', logprobs: [], address: { ...this.nextAddress(prefix), [index]: 0 } };
    this.announceItem(itemOf(draft, 'in_progress', []));
    this.emit(`${partEvent}.added`, { ...draft.address, part: partOf(draft) });
    return (this.draft = draft);
  }

  private call(call: ToolCall): void {
    this.close('completed');
    const { name, namespace, custom } = this.context.toolbox.restore(call.name);
    const { prefix, type, event, member } = CALL_KINDS[custom ? 'custom' : 'function'];
    const value = custom ? customInput(call.arguments) : call.arguments;
    const address = this.nextAddress(prefix);
    const item = { id: address.item_id, type, call_id: call.id, name, namespace };
    this.announceItem({ ...item, [member]: '', status: 'in_progress' });
    this.emit(`${event}.delta`, { ...address, delta: value });
    this.emit(`${event}.done`, { ...address, name, [member]: value });
    this.finishItem({ ...item, [member]: value, status: 'completed' });
  }

  private takeLogprobs(draft: Draft): unknown[] {
    const taken = this.pendingLogprobs.splice(0);
    for (const entry of taken) draft.logprobs.push(entry);
    return taken;
  }

  private nextAddress(prefix: string): Draft['address'] {
    const index = this.finished.length;
    return { item_id: itemId(prefix, this.context.stem, index), output_index: index };
  }

  private announceItem(item: Fields): void {
    this.emit('response.output_item.added', { output_index: this.finished.length, item });
  }

  private finishItem(item: Fields): void {
    this.emit('response.output_item.done', { output_index: this.finished.length, item });
    this.finished.push(item);
  }
}
