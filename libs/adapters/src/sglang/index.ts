import { type Adapter, withStrictChoice } from 'telltale-gateway/plugin';

const REASONING_PARSER = "Start SGLang with the model's --reasoning-parser (qwen3, deepseek-r1, glm45, …).";
const TOOL_PARSER = 'Start SGLang with the --tool-call-parser that the model was trained for.';

export const sglang: Adapter = {
  name: 'sglang',
  stopField: 'matched_stop',
  healthPath: '/health',
  recognises: (listed) => listed['owned_by'] === 'sglang',
  // It puts the partial answer inside the open reasoning block, unless thinking can be turned off.
  continuation: ({ thinking }) =>
    thinking === 'always' ? undefined : { continue_final_message: true, add_generation_prompt: false },
  forceCalls: withStrictChoice,
  cures: {
    reasoning_in_content: REASONING_PARSER,
    reasoning_unclosed: REASONING_PARSER,
    tool_call_in_text: TOOL_PARSER,
    tool_call_malformed: TOOL_PARSER,
    tool_call_dropped: TOOL_PARSER,
  },
};
