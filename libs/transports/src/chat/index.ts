import {
  type ChatBody,
  declaredTools,
  type Ending,
  type Fields,
  fieldsOf,
  isFields,
  listOf,
  type Stage,
  type TextEvent,
  textOf,
} from '#core';
import { type ChoiceReader, ChoicesReader, unread } from '../choices-reader.js';
import type { BackendRequest } from '../transport.js';
import { CallAssembler } from './call-assembler.js';

export function overChat(body: ChatBody): BackendRequest {
  return {
    route: '/chat/completions',
    body,
    read: (stageOf, options) => new ChoicesReader(stageOf, options, (stage) => new MessageReader(stage, body)),
  };
}

const READ_OF_MESSAGE = new Set(['role', 'content', 'reasoning', 'reasoning_content', 'refusal', 'tool_calls']);

/** Reads a choice's deltas, or its whole message. */
class MessageReader implements ChoiceReader {
  private assembler: CallAssembler | undefined;

  constructor(
    private readonly stage: Stage,
    private readonly body: ChatBody,
  ) {}

  read(choice: Fields): number {
    const message = fieldsOf(choice['delta'] ?? choice['message']);
    const fields = unread(message, READ_OF_MESSAGE);
    if (fields) this.stage.push({ type: 'extra', scope: 'message', fields, isAnswer: this.isAnswer(fields) });
    let chars = this.say('reasoning', message['reasoning_content']) || this.say('reasoning', message['reasoning']);
    chars += this.readContent('text', message['content']) + this.say('refusal', message['refusal']);
    for (const call of listOf(message['tool_calls'])) {
      if (isFields(call)) {
        chars += (this.assembler ??= new CallAssembler(declaredTools(this.body))).add(call, !choice['delta']);
      }
    }
    return chars;
  }

  end(ending: Ending): void {
    for (const call of this.assembler?.calls() ?? []) this.stage.push({ type: 'call', call });
    this.stage.end(ending);
  }

  /** Audio, or a call in the old form, answers only a client that asked for it: no other would look there. */
  private isAnswer(fields: Fields): boolean {
    const { audio, functions } = this.body;
    return ('audio' in fields && audio != null) || ('function_call' in fields && functions != null);
  }

  /** Some servers send content as a list of parts, with their thinking among them. */
  private readContent(type: 'text' | 'reasoning', content: unknown): number {
    if (!Array.isArray(content)) return this.say(type, content);
    let chars = 0;
    for (const { text, thinking } of content.map(fieldsOf)) {
      chars += thinking && type === 'text' ? this.readContent('reasoning', thinking) : this.say(type, text);
    }
    return chars;
  }

  private say(type: TextEvent['type'], value: unknown): number {
    const text = textOf(value);
    if (text) this.stage.push({ type, text });
    return text.length;
  }
}
