import type { Adapter } from 'telltale-gateway/plugin';
import { CHAT_RULES, COMPLETIONS_RULES, RESPONSES_RULES } from './rules.js';

const REASONING_PARSER = "Start trtllm-serve with the model's --reasoning_parser (qwen3, deepseek-r1, …).";
const TOOL_PARSER = 'Start trtllm-serve with the --tool_parser that the model was trained for.';
const HARMONY = `For gpt-oss no flag helps: keep transport: raw, which goes round the server's harmony parser. For other models: ${TOOL_PARSER}`;

export const trtllm: Adapter = {
  name: 'trtllm',
  rules: CHAT_RULES,
  routeRules: { '/completions': COMPLETIONS_RULES, '/responses': RESPONSES_RULES },
  assumes: { reasoning_effort: 'low' },
  stopField: 'stop_reason',
  healthPath: '/health',
  // Its harmony parser drops what it cannot read, and says nothing.
  defaultTransport: (family) => (family.harmony ? 'raw' : 'chat'),
  // It answers 400 for its own faults too, which would be blamed on the caller and never retried.
  readError: (error) => (error.status === 400 && error.type === 'internal_error' ? { ...error, status: 500 } : error),
  recognises: (listed) => listed['owned_by'] === 'tensorrt_llm',
  cures: {
    reasoning_in_content: REASONING_PARSER,
    reasoning_unclosed: REASONING_PARSER,
    tool_call_in_text: TOOL_PARSER,
    tool_call_malformed: HARMONY,
    tool_call_dropped: HARMONY,
    tool_choice_ignored: 'TensorRT-LLM cannot force a call. Ask for it in the prompt.',
  },
};
