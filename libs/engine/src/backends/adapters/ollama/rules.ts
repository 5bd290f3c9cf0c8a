import {
  type ChatBody,
  type RewriteRule,
  invalidRequest,
  omit,
  optional,
  renameField,
  type RequestRule,
  withChoiceAsWord,
} from 'telltale-gateway/plugin';
import { textPartsAsString } from '../common.js';

const NEAREST_EFFORTS = new Map(Object.entries({ minimal: 'low', xhigh: 'high' }));

/** Ollama 0.24 to 0.33 needs all of these. */
export const RULES: readonly RequestRule<ChatBody>[] = [
  {
    name: 'ollama_one_choice',
    apply(body) {
      if ((body.n ?? 1) > 1) throw invalidRequest('n', 'must be 1: Ollama gives one choice', 'unsupported_parameter');
      return body;
    },
  },
  optional(renameField('ollama_max_tokens', 'max_completion_tokens', 'max_tokens')),
  // Ollama would make a separate message of each part.
  textPartsAsString('ollama_string_content'),
  {
    name: 'ollama_effort',
    optional: true,
    apply(body) {
      const effort = NEAREST_EFFORTS.get(body.reasoning_effort ?? '');
      return effort ? { ...body, reasoning_effort: effort } : body;
    },
  },
  {
    // Template variables are ignored: the effort is the switch.
    name: 'ollama_thinking_switch',
    optional: true,
    apply(body, { family, thinking }) {
      // An effort for a model that cannot think is a 400.
      if (family.thinking === 'never') return omit(body, 'reasoning_effort', 'reasoning');
      // Thinking is on by default, and a harmony model's can only be lowered.
      if (thinking !== false || family.harmony) return body;
      return { ...omit(body, 'reasoning'), reasoning_effort: 'none' };
    },
  },
  {
    // `tool_choice` is ignored, so the model is shown only the tools that it may call.
    name: 'ollama_tool_choice',
    optional: true,
    apply: (body) => (body.tool_choice === 'none' ? omit(body, 'tools', 'tool_choice') : withChoiceAsWord(body)),
  },
];

/** A model's name does not always show that it cannot think. */
export const CANNOT_THINK: RewriteRule = {
  name: 'ollama_cannot_think',
  optional: true,
  refusal: /does not support thinking$/,
  apply: (body) => omit(body, 'reasoning_effort', 'reasoning'),
};
