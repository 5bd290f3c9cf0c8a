import { type ChatBody, type ChatMessage, messageReasoning, messageText, sumOf } from '#engine/protocol';

const BYTES_PER_TOKEN = 4;
/** This accounts for the markers that a template puts around a message. */
const TOKENS_PER_MESSAGE = 4;
const TOKENS_PER_ATTACHMENT = 1000;

/** Estimates the size of a prompt, for when no server can count it. */
export function estimateTokens({ messages, tools }: ChatBody): number {
  return sumOf(messages, messageTokens) + (tools ? tokensIn(JSON.stringify(tools)) : 0);
}

function messageTokens(message: ChatMessage): number {
  const { content, tool_calls: calls } = message;
  const attachments = Array.isArray(content) ? content.filter((part) => part.type !== 'text').length : 0;
  const text = messageText(message) + messageReasoning(message) + (calls ? JSON.stringify(calls) : '');
  return TOKENS_PER_MESSAGE + tokensIn(text) + attachments * TOKENS_PER_ATTACHMENT;
}

function tokensIn(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}
