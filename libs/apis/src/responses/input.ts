import { invalidRequest, withField } from '#core';
import { RequestObject } from '../bridge/request-object.js';
import type { Transcript } from '../bridge/transcript.js';
import { chatPart } from './content.js';
import type { Seal } from './seal.js';
import { customArguments, flatName, type Toolbox } from './toolbox.js';

const ROLES = ['user', 'assistant', 'system', 'developer'] as const;
const ITEM_TYPES = [
  'message',
  'reasoning',
  'function_call',
  'function_call_output',
  'custom_tool_call',
  'custom_tool_call_output',
  'additional_tools',
  'item_reference',
] as const;

/** A request's own items, each with its `type`. */
export function inputItems(request: RequestObject, fixes: Set<string>): RequestObject[] {
  const { input } = request.fields;
  if (typeof input === 'string') {
    fixes.add('string_input');
    return [new RequestObject({ type: 'message', role: 'user', content: input }, 'input')];
  }
  if (input != null && !Array.isArray(input)) throw invalidRequest('input', 'must be a string or an array');
  return request.children('input').map((item) => {
    if (item.has('type')) return item;
    fixes.add('untyped_item');
    const isReference = item.has('id') && !item.has('role') && !item.has('content');
    return new RequestObject(withField(item.fields, 'type', isReference ? 'item_reference' : 'message'), item.path);
  });
}

export interface ReadingAids {
  toolbox: Toolbox;
  seal: Seal;
  fixes: Set<string>;
}

/** Adds an item to the conversation. References have been resolved by now. */
export function readItem(item: RequestObject, transcript: Transcript, aids: ReadingAids): void {
  switch (item.oneOf('type', ITEM_TYPES)) {
    case 'message':
      if (item.children('tool_calls').length > 0) {
        throw item.unsupported('tool_calls', "in this API, each call is an item of type 'function_call'");
      }
      return transcript.say(item.oneOf('role', ROLES), item.parts('content').map(chatPart));
    case 'reasoning':
      return transcript.think(reasoningOf(item, aids));
    case 'function_call':
      return transcript.call(item.name('call_id'), flatName(item), item.text('arguments'));
    case 'custom_tool_call':
      return transcript.call(item.name('call_id'), flatName(item), customArguments(item.text('input')));
    case 'function_call_output':
    case 'custom_tool_call_output':
      return transcript.result(item.name('call_id'), item.parts('output').map(chatPart));
    case 'additional_tools':
      return aids.toolbox.addAll(item);
  }
}

function reasoningOf(item: RequestObject, { seal, fixes }: ReadingAids): string {
  const sealed = item.optionalText('encrypted_content');
  const restored = sealed ? seal.open(sealed) : undefined;
  if (restored !== undefined) return restored;
  // Another vendor or another secret sealed it. A refusal would end that conversation for good.
  if (sealed) fixes.add('foreign_reasoning_seal');
  const texts = (key: string): string =>
    item
      .children(key)
      .map((part) => part.text('text'))
      .join('\n');
  return texts('content') || texts('summary');
}
