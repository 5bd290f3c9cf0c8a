import { type ChatMessage, type ContentPart, invalidRequest, writeJson } from '#core';
import type { RequestObject } from '../bridge/request-object.js';
import { textPart, Transcript } from '../bridge/transcript.js';

const CONTENT_BLOCKS = ['text', 'image', 'document'] as const;
const BLOCKS_BY_ROLE = {
  system: ['text'],
  user: [...CONTENT_BLOCKS, 'tool_result'],
  assistant: ['text', 'thinking', 'redacted_thinking', 'tool_use'],
} as const;

export function chatMessages(request: RequestObject, fixes: Set<string>): ChatMessage[] {
  const transcript = new Transcript();
  if ((request.fields['system'] ?? '') !== '') readBlocks('system', request.parts('system'), transcript, fixes);
  for (const message of request.children('messages')) {
    if (message.children('tool_calls').length > 0) {
      throw message.unsupported('tool_calls', "in this API, each call is a block of type 'tool_use'");
    }
    readBlocks(message.oneOf('role', ['user', 'assistant', 'system']), message.parts('content'), transcript, fixes);
  }
  const messages = transcript.finish();
  if (!messages.some(({ role, content }) => role === 'tool' || (role !== 'system' && content))) {
    throw invalidRequest('messages', 'must have some content');
  }
  return messages;
}

function readBlocks(
  role: keyof typeof BLOCKS_BY_ROLE,
  blocks: RequestObject[],
  transcript: Transcript,
  fixes: Set<string>,
): void {
  // What is said beside tool results goes after them, since they must follow their calls directly.
  const said = blocks.flatMap((block) => {
    switch (block.oneOf('type', BLOCKS_BY_ROLE[role])) {
      case 'thinking':
        transcript.think(block.text('thinking'));
        return [];
      case 'redacted_thinking':
        fixes.add('foreign_reasoning_seal');
        return [];
      case 'tool_use':
        transcript.call(block.name('id'), block.name('name'), writeJson(block.child('input').fields));
        return [];
      case 'tool_result':
        transcript.result(block.name('tool_use_id'), resultParts(block));
        return [];
      default:
        return chatParts(block);
    }
  });
  if (said.length > 0) transcript.say(role, said);
}

function resultParts(result: RequestObject): ContentPart[] {
  const parts = result.has('content') ? result.parts('content').flatMap(chatParts) : [];
  // Chat has no flag for a failed tool, so the model is told in words.
  return result.fields['is_error'] === true ? [textPart('The tool failed.'), ...parts] : parts;
}

function chatParts(block: RequestObject): ContentPart[] {
  const type = block.oneOf('type', CONTENT_BLOCKS);
  if (type === 'text') return [textPart(block.text('text'))];
  const source = block.child('source');
  if (type === 'image') {
    const url = source.oneOf('type', ['base64', 'url']) === 'url' ? source.name('url') : dataUrl(source);
    return [{ type: 'image_url', image_url: { url } }];
  }
  const heading = ['title', 'context'].map((key) => textPart(block.optionalText(key) ?? ''));
  if (source.oneOf('type', ['text', 'base64']) === 'text') return [...heading, textPart(source.text('data'))];
  return [...heading, { type: 'file', file: { file_data: dataUrl(source) } }];
}

function dataUrl(source: RequestObject): string {
  return `data:${source.name('media_type')};base64,${source.name('data')}`;
}
