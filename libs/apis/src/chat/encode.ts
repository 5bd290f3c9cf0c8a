import { type Fields, type ReplyEvent, type ToolCall, writeJson } from '#core';
import { ChoiceStream, members } from '../choices/stream.js';
import type { FoldedChoice } from '../choices/whole.js';

export class ChatStream extends ChoiceStream {
  /** The role goes alone, since OpenAI's SDK counts the logprobs of a choice's first chunk twice. */
  protected override readonly greeting = '"delta":{"role":"assistant"}';
  /** For each choice, how many calls it has sent. */
  private readonly calls: (number | undefined)[] = [];

  protected payload(event: ReplyEvent | undefined, choice: number, message: Fields | undefined): string {
    const delta = event ? this.deltaOf(event, choice) : '';
    return `"delta":{${delta ? delta + members(message) : members(message).slice(1)}}`;
  }

  private deltaOf(event: ReplyEvent, choice: number): string {
    switch (event.type) {
      case 'text':
        return `"content":${JSON.stringify(event.text)}`;
      case 'reasoning': {
        // Clients differ in which name they read.
        const text = JSON.stringify(event.text);
        return `"reasoning_content":${text},"reasoning":${text}`;
      }
      case 'refusal':
        return `"refusal":${JSON.stringify(event.text)}`;
      case 'call': {
        const index = this.calls[choice] ?? 0;
        this.calls[choice] = index + 1;
        return `"tool_calls":[${writeJson({ index, ...wireCall(event.call) })}]`;
      }
      default:
        return '';
    }
  }
}

export function chatMessage({ texts: { text, reasoning, refusal }, events, extras }: FoldedChoice): Fields {
  const calls = events.flatMap((event) => (event.type === 'call' ? [wireCall(event.call)] : []));
  return {
    message: {
      role: 'assistant',
      content: text || (calls.length > 0 || refusal ? null : ''),
      refusal: refusal || null,
      ...(reasoning && { reasoning_content: reasoning, reasoning }),
      ...(calls.length > 0 && { tool_calls: calls }),
      ...extras.message,
    },
  };
}

function wireCall({ id, name, arguments: json, extra }: ToolCall): Fields {
  return { ...extra, id, type: 'function', function: { name, arguments: json } };
}
