// What the servers answer 400 to, each with the start of its own message.
import type { Dialect } from './dialect.js';
import type { Body, Json, Tool } from './script.js';

const hasAllowedTools = (body: Body): boolean =>
  (body['tool_choice'] as Json | undefined)?.['type'] === 'allowed_tools';
const maximumContext = (limit: number): string => `This model's maximum context length is ${limit} tokens`;

export const VLLM_REFUSALS = {
  refusal(body) {
    if (hasAllowedTools(body)) return 'Invalid value for `function`: `None` in `tool_choice`!';
    return body['continue_final_message'] === true && body['add_generation_prompt'] !== false
      ? 'continue_final_message and add_generation_prompt are not compatible.'
      : undefined;
  },
  withoutToolParser(choice = 'auto') {
    if (choice === 'auto')
      return '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set';
    const name = (choice as { function?: Tool }).function?.name;
    return `tool_choice=${name ? `function "${name}"` : '"required"'} requires --tool-call-parser to be set`;
  },
  overflow: (_, limit) => ({
    message: `${maximumContext(limit)}. However, your prompt contains at least ${limit + 1} input tokens`,
  }),
  overTokenLimit: (asked, _, limit) =>
    asked > limit ? { message: `max_tokens=${asked} cannot be greater than max_model_len=${limit}.` } : undefined,
} satisfies Partial<Dialect>;

export const SGLANG_REFUSALS = {
  refusal: (body, route) =>
    hasAllowedTools(body) || (route === 'completions' && body.max_tokens === null) ? 'validation error' : undefined,
  overflow: (tokens, limit) => ({
    message: `Input length (${tokens} tokens) exceeds the maximum allowed length (${limit} tokens). ${maximumContext(limit)}`,
  }),
  overTokenLimit(asked, tokens, limit) {
    if (asked + tokens < limit) return undefined;
    const total = `You requested a total of ${asked + tokens} tokens: ${tokens} tokens from the input messages`;
    return {
      message:
        asked > limit
          ? `max_completion_tokens is too large: ${asked}.This model supports at most ${limit} completion tokens.`
          : `${maximumContext(limit - 1)} on this server. ${total}`,
    };
  },
} satisfies Partial<Dialect>;

export const OLLAMA_REFUSALS = {
  refusal: ({ reasoning_effort: effort = 'low' }) =>
    ['none', 'low', 'medium', 'high', 'max'].includes(effort) ? undefined : `invalid reasoning value: '${effort}'`,
} satisfies Partial<Dialect>;

export const OPENAI_REFUSALS = {
  overflow: (tokens, limit) => ({
    message: `${maximumContext(limit)}. However, your request has ${tokens} input tokens.`,
    details: { code: 'context_length_exceeded' },
  }),
} satisfies Partial<Dialect>;
