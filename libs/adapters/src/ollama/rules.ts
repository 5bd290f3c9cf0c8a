import {
  type ChatBody,
  invalidRequest,
  omit,
  renameField,
  type RequestRule,
  withChoiceAsWord,
} from 'telltale-gateway/plugin';

export const RULES: readonly RequestRule<ChatBody>[] = [
  {
    name: 'ollama_one_choice',
    apply(body) {
      if ((body.n ?? 1) > 1) throw invalidRequest('n', 'must be 1: Ollama gives one choice', 'unsupported_parameter');
      return body;
    },
  },
  renameField('ollama_max_tokens', 'max_completion_tokens', 'max_tokens'),
  {
    // Template variables are ignored: the effort is the switch.
    name: 'ollama_thinking_switch',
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
    apply: (body) => (body.tool_choice === 'none' ? omit(body, 'tools', 'tool_choice') : withChoiceAsWord(body)),
  },
];
