import { type Body, type Json, textOf } from './script.js';
import type { Dialect } from './dialect.js';

/** A chat template: the prompt that the model would be given. */
export type Template = (body: Body, thinking: boolean) => string;

/** ChatML, ending as the template of the model's namesake does. */
export const chatMl: Template = ({ model = '', messages = [] }, thinking) => {
  const turns = messages.map((message) => `<|im_start|>${message.role}\n${textOf(message)}<|im_end|>\n`);
  const opened = /qwen3[.p_]5|thinking|r1/i.test(model) ? '<think>\n' : '';
  return `${turns.join('')}<|im_start|>assistant\n${thinking ? opened : '<think>\n\n</think>\n\n'}`;
};

/** The answer, if this request asks this server for a rendered prompt. Its tokens are code points. */
export function showPrompt(dialect: Dialect, path: string, body: Body, template: Template): Json | undefined {
  const prompt = (seen = body): string => template(seen, !dialect.thinkingOff(seen));
  switch (`${dialect.rendersBy} ${path}`) {
    case 'tokenize /tokenize': {
      const text = prompt({ ...body, reasoning_effort: undefined });
      const tokens = Array.from(text, (character) => character.codePointAt(0));
      return { tokens, count: tokens.length };
    }
    case 'tokenize /detokenize':
      return {
        [dialect.detokenizedField ?? 'prompt']: (body['tokens'] as number[])
          .map((token) => String.fromCodePoint(token))
          .join(''),
      };
    case 'apply-template /apply-template':
      return { prompt: prompt() };
    case 'debug-flag /v1/chat/completions':
      return body['_debug_render_only'] ? { choices: [], _debug_info: { rendered_template: prompt() } } : undefined;
    default:
      return undefined;
  }
}
