import type { Body, RouteName } from './script.js';

const words = (text: string): string[] => text.split(/\s+/);

const SAMPLING = words(`model max_tokens temperature top_p top_k min_p n seed stop stop_token_ids frequency_penalty
  presence_penalty repetition_penalty logit_bias logprobs response_format stream stream_options user min_tokens
  ignore_eos skip_special_tokens spaces_between_special_tokens include_stop_str_in_output add_special_tokens`);

const ACCEPTED: Partial<Record<RouteName, string[]>> = {
  chat: SAMPLING.concat(
    words(`messages tools tool_choice max_completion_tokens top_logprobs reasoning_effort chat_template_kwargs
      add_generation_prompt`),
  ),
  completions: SAMPLING.concat('prompt', 'detokenize'),
  responses: words(`model input instructions background include max_output_tokens max_tool_calls metadata
    parallel_tool_calls previous_response_id prompt reasoning service_tier store stream temperature text tool_choice
    tools top_logprobs top_p truncation user`),
};

function extraIn(fields: object | undefined, accepted: string[] | undefined): string | undefined {
  return accepted && Object.keys(fields ?? {}).find((key) => !accepted.includes(key));
}

/** TensorRT-LLM's request models are closed: whatever they do not list is a 400. */
export function refusedByTensorRt(body: Body, route: RouteName): string | undefined {
  const tools = route === 'chat' ? (body.tools ?? []) : [];
  const extra = [
    extraIn(body, ACCEPTED[route]),
    extraIn(body.stream_options, ['include_usage', 'continuous_usage_stats']),
    ...tools.map((tool) => extraIn(tool, ['type', 'function'])),
    ...tools.map((tool) => extraIn(tool.function, ['name', 'description', 'parameters', 'strict'])),
  ].find(Boolean);
  if (extra) {
    return `[{'type': 'extra_forbidden', 'loc': ('body', '${extra}'), 'msg': 'Extra inputs are not permitted'}]`;
  }
  if (route === 'responses') return undefined;

  const choice = body['tool_choice'];
  const rules: [broken: unknown, message: string][] = [
    [body.stream_options && !body.stream, 'stream_options can only be set if stream is true'],
    [body['top_logprobs'] && !body['logprobs'], 'logprobs must be true when using top_logprobs'],
    [body.max_tokens && body.max_completion_tokens, 'max_tokens: Extra inputs are not permitted'],
    [choice === 'required', "tool_choice: Input should be 'none', 'auto' or a named tool"],
    [choice && choice !== 'none' && tools.length === 0, 'When using `tool_choice`, `tools` must be set.'],
    [
      !['low', 'medium', 'high'].includes(body.reasoning_effort ?? 'low'),
      "reasoning_effort: Input should be 'low', 'medium' or 'high'",
    ],
  ];
  return rules.find(([broken]) => broken)?.[1];
}
