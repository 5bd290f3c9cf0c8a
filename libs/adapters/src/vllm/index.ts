import { type Adapter, type ChatBody, type RequestRule, textOf, withStrictChoice } from 'telltale-gateway/plugin';

/** vLLM adds a generation prompt by default, and refuses to do that and continue a message. */
const continuation: RequestRule<ChatBody> = {
  name: 'vllm_continuation',
  apply: (body) =>
    body['continue_final_message'] === true && body['add_generation_prompt'] === undefined
      ? { ...body, add_generation_prompt: false }
      : body,
};

/** Completions stop after 16 tokens by default, which no harmony reply fits in; and some releases fail on null. */
const harmonyLimit: RequestRule = {
  name: 'vllm_harmony_limit',
  apply: (body, { family }) => (family.harmony && body.max_tokens == null ? { ...body, max_tokens: 16_384 } : body),
};

const REASONING_PARSER =
  "Start vLLM with the model's --reasoning-parser (qwen3, deepseek_r1, glm45, …). If it has one, upgrade: older parsers miss a block that the prompt opened.";
const TOOL_PARSER =
  'Start vLLM with --enable-auto-tool-choice and the --tool-call-parser that the model was trained for (hermes for Qwen3, qwen3_coder for Qwen3.5).';

export const vllm: Adapter = {
  name: 'vllm',
  rules: [continuation],
  routeRules: { '/completions': [harmonyLimit] },
  stopField: 'stop_reason',
  healthPath: '/health',
  recognises: (listed) => listed['owned_by'] === 'vllm',
  // Its harmony chat route uses no template, and so continues nothing.
  continuation: ({ harmony }) => (harmony ? undefined : { continue_final_message: true, add_generation_prompt: false }),
  // A named choice fixes only the call's frame. The arguments are held to their schema if the tool is strict too.
  forceCalls: withStrictChoice,

  async renderPrompt({ model, messages, tools, chat_template_kwargs }, server) {
    const conversation = { model, messages, tools, chat_template_kwargs, add_generation_prompt: true };
    const { tokens } = await server.post('/tokenize', conversation);
    const { prompt } = await server.post('/detokenize', { model, tokens });
    return textOf(prompt);
  },

  cures: {
    reasoning_exhausted: `Raise max_tokens, send thinking_token_budget, or start vLLM with --default-chat-template-kwargs '{"enable_thinking": false}'.`,
    reasoning_in_content: REASONING_PARSER,
    reasoning_unclosed: REASONING_PARSER,
    answer_in_reasoning: 'Upgrade vLLM: its reasoning parser does not see that thinking was turned off.',
    tool_call_in_text: TOOL_PARSER,
    tool_call_malformed: TOOL_PARSER,
    tool_call_dropped: TOOL_PARSER,
  },
};
