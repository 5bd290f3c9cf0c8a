import type { Reply } from './script.js';

/** Close enough to a real tokenizer: a marker, a short word with its space, or a little punctuation. */
const TOKEN = /<\|\w{1,24}\|>|<\/?\w{1,16}>| ?[\p{L}\p{N}]{1,8}| ?[^\s\p{L}\p{N}<]{1,3}|\s{1,16}|</gu;

function tokensOf(text: string): string[] {
  return text.match(TOKEN) ?? [];
}

export function chunksOf(text: string, cut: Reply['cut'] = 'tokens'): string[] {
  return cut === 'tokens' ? tokensOf(text) : (text.match(new RegExp(`.{1,${cut}}`, 'gsu')) ?? []);
}

/** An estimate, since splitting a long prompt would cost a benchmark more than the gateway does. */
export function promptTokensOf(prompt: string): number {
  return Math.ceil(prompt.length / 4);
}

/** Counts what is generated, and cuts it off at the token limit. */
export class TokenBudget {
  used = 0;
  exceeded = false;

  constructor(private readonly limit: number) {}

  take(text: string): string {
    const tokens = tokensOf(text);
    const kept = Math.min(tokens.length, this.limit - this.used);
    this.used += kept;
    if (kept === tokens.length) return text;
    this.exceeded = true;
    return tokens.slice(0, kept).join('');
  }
}
