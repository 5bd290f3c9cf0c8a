import { messageText, sumOf, type Usage } from '#engine/protocol';
import { type Expectations, promptTexts } from '../expectations.js';

/** Matches text that takes at least one token in any tokenizer: a word, or four characters of a script that has no spaces. */
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{4}|(?<!\S)\S{0,8}?[\p{L}\p{N}]/gu;
/** Prose has about 1.3 tokens per word, so this ratio means that about two fifths of it are gone. */
const FAR_FEWER = 0.8;
const MIN_WORDS = 64;
/** A complete prompt has fewer characters per token than this, unless it is mostly padding. Below it, words are not counted. */
const SUSPECT_CHARS_PER_TOKEN = 5;
/** With these the caller has asked for the cut. */
const TRUNCATION_FIELDS = ['truncate_prompt_tokens', 'truncate'];

/** Whether the server counted far fewer prompt tokens than the words that it was sent. */
export function isPromptCut(usage: Usage | undefined, expectations: Expectations): boolean {
  if (!usage?.promptTokens || TRUNCATION_FIELDS.some((field) => expectations.body[field])) return false;
  // Some servers report cached tokens separately.
  const tokens = usage.promptTokens + (usage.cachedTokens ?? 0);
  const texts = expectations.sentMessages?.map(messageText) ?? promptTexts(expectations);
  if (sumOf(texts, ({ length }) => length) < tokens * SUSPECT_CHARS_PER_TOKEN) return false;

  let wordsLeft = Math.max(MIN_WORDS, tokens / FAR_FEWER);
  for (const text of texts) {
    // Templates take the reasoning out of earlier turns.
    WORD.lastIndex = Math.max(0, text.lastIndexOf('</think>'));
    while (WORD.test(text)) if (--wordsLeft < 0) return true;
  }
  return false;
}
