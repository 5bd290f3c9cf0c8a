import type { RequestBody, Usage } from '#core';

const CHARS_PER_TOKEN = 4;

/** By rule of thumb: no model's tokenizer is at hand. */
export function tokensIn(chars: number): number {
  return Math.ceil(chars / CHARS_PER_TOKEN);
}

/** For a reply that has no count, as one that was cut off. So leaving a stream early is not free. */
export function estimateUsage(body: RequestBody, writtenChars: number, counted?: Usage): Usage {
  const { messages, tools, prompt, input, query, documents } = body;
  const promptChars = charsIn([messages, tools, prompt, input, query, documents]);
  return {
    promptTokens: counted?.promptTokens || tokensIn(promptChars),
    completionTokens: counted?.completionTokens || tokensIn(writtenChars),
  };
}

/** Media are not text, and a number may be a token. */
function charsIn(value: unknown): number {
  if (typeof value === 'string') return value.startsWith('data:') ? 0 : value.length;
  if (typeof value !== 'object' || value === null) return typeof value === 'number' ? CHARS_PER_TOKEN : 0;
  return Object.values(value).reduce<number>((sum, item) => sum + charsIn(item), 0);
}
