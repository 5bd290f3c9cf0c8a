import {
  type Adapter,
  type ChatBody,
  type ChatTool,
  type RewriteRule,
  fieldsOf,
  listOf,
  offersTools,
  type RequestRule,
  withChoiceAsWord,
  withStrictChoice,
} from 'telltale-gateway/plugin';
import {
  allowedToolsAsList,
  countByTokenizer,
  harmonyLimit,
  renderByTokenizer,
  usesQwenCoderParser,
} from '../common.js';

/** vLLM adds a generation prompt by default, and refuses to do that and continue a message. */
const continuation: RequestRule<ChatBody> = {
  name: 'vllm_continuation',
  optional: true,
  apply: (body) =>
    body['continue_final_message'] === true && body['add_generation_prompt'] === undefined
      ? { ...body, add_generation_prompt: false }
      : body,
};

/** Without a tool parser, vLLM 0.36 accepts tools only under `none`. The model still sees them, and writes calls as text. */
const callsAsText: RewriteRule = {
  name: 'vllm_calls_as_text',
  refusal: /^(?:"auto" tool choice|tool_choice=.*) requires .*--tool-call-parser/,
  apply(body, { family }) {
    // A reply that has logprobs is not repaired, so its calls would stay text.
    const hasForms = family.dialects.length > 0 || Boolean(family.call_forms?.length);
    if (!offersTools(body) || !hasForms || body['logprobs']) return body;
    // Many families' call markers are special tokens.
    const withMarkers = { skip_special_tokens: false, spaces_between_special_tokens: false };
    return { ...withChoiceAsWord(body), tool_choice: 'none', ...withMarkers };
  },
};

function hasOptionalParameter({ function: { parameters } }: ChatTool): boolean {
  const required = listOf(parameters?.['required']);
  return Object.keys(fieldsOf(parameters?.['properties'])).some((name) => !required.includes(name));
}

const REASONING_PARSER =
  "Start vLLM with the model's --reasoning-parser (qwen3, deepseek_r1, glm45, …). If it has one, upgrade: older parsers miss a block that the prompt opened.";
const TOOL_PARSER =
  'Start vLLM with --enable-auto-tool-choice and the --tool-call-parser that the model was trained for (hermes for Qwen3, qwen3_coder for Qwen3.5).';

export const vllm: Adapter = {
  name: 'vllm',
  rules: [continuation, allowedToolsAsList('vllm_tool_choice')],
  routeRules: { '/completions': [harmonyLimit('vllm_harmony_limit')] },
  concessions: [callsAsText],
  controls: ['ec_transfer_params', 'prompt_embeds'],
  stopField: 'stop_reason',
  healthPath: '/health',
  recognises: (listed) => listed['owned_by'] === 'vllm',
  // Its harmony chat route uses no template, and so continues nothing.
  continuation: ({ harmony }) => (harmony ? undefined : { continue_final_message: true, add_generation_prompt: false }),
  // A named choice fixes only the call's frame. The arguments are held to their schema if the tool is strict too.
  forceCalls: withStrictChoice,
  // Its parser drops an unfinished parameter. The schema reveals that only if the parameter is required.
  hidesUnfinishedCalls: ({ tools }, family) =>
    usesQwenCoderParser(family) && Boolean(tools?.some(hasOptionalParameter)),
  renderPrompt: renderByTokenizer,
  countTokens: countByTokenizer,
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
