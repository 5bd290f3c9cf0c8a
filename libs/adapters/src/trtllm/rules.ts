import {
  allowFields,
  type ChatBody,
  type ChatTool,
  dropFields,
  type Fields,
  fieldsOf,
  invalidRequest,
  omit,
  type RequestBody,
  type RequestRule,
  withChoiceAsWord,
} from 'telltale-gateway/plugin';
import * as fields from './fields.js';

const EFFORTS = new Map(Object.entries({ none: 'low', minimal: 'low', xhigh: 'high', max: 'high' }));

function only<T extends Fields>(given: T, allowed: readonly string[]): T {
  return omit(given, ...Object.keys(given).filter((key) => !allowed.includes(key)));
}

function closedTool(tool: ChatTool): ChatTool {
  const known = only(tool.function, fields.FUNCTION_FIELDS);
  // Older releases do not know `strict`, so it is sent only where it asks for something.
  const definition = known['strict'] === true ? known : omit(known, 'strict');
  return only(definition === tool.function ? tool : { ...tool, function: definition }, fields.TOOL_FIELDS);
}

function closedRequest<Body extends RequestBody>(allowed: readonly string[]): RequestRule<Body>[] {
  return [
    dropFields(
      'trtllm_bookkeeping_fields',
      fields.BOOKKEEPING_FIELDS.filter((field) => !allowed.includes(field)),
    ),
    allowFields('trtllm_unsupported_fields', allowed),
    {
      name: 'trtllm_stream_options',
      apply(body) {
        const given = fieldsOf(body.stream_options);
        const known = only(given, fields.STREAM_OPTIONS);
        return known === given ? body : { ...body, stream_options: known };
      },
    },
  ];
}

export const CHAT_RULES: readonly RequestRule<ChatBody>[] = [
  {
    name: 'trtllm_essential_fields',
    apply(body) {
      const field = fields.ESSENTIAL_FIELDS.find((name) => body[name]);
      if (field) throw invalidRequest(field, 'is not supported by TensorRT-LLM', 'unsupported_parameter');
      return body;
    },
  },
  ...closedRequest<ChatBody>(fields.CHAT_FIELDS),
  {
    name: 'trtllm_tool_fields',
    apply(body) {
      const tools = body.tools?.map(closedTool);
      return tools?.some((tool, at) => tool !== body.tools?.[at]) ? { ...body, tools } : body;
    },
  },
  {
    // Most releases know neither `required` nor `allowed_tools`. A call that then fails to come is flagged.
    name: 'trtllm_tool_choice',
    apply(body) {
      const plain = fieldsOf(body.tool_choice)['type'] === 'allowed_tools' ? withChoiceAsWord(body) : body;
      return plain.tool_choice === 'required' ? { ...plain, tool_choice: 'auto' } : plain;
    },
  },
  {
    name: 'trtllm_effort',
    apply(body) {
      const effort = EFFORTS.get(body.reasoning_effort ?? '');
      return effort ? { ...body, reasoning_effort: effort } : body;
    },
  },
  {
    // They are two names for one field.
    name: 'trtllm_one_token_limit',
    apply: (body) =>
      'max_tokens' in body && 'max_completion_tokens' in body
        ? omit(body, body.max_completion_tokens == null ? 'max_completion_tokens' : 'max_tokens')
        : body,
  },
  { name: 'trtllm_top_logprobs', apply: (body) => (body['logprobs'] ? body : omit(body, 'top_logprobs')) },
];

export const COMPLETIONS_RULES: readonly RequestRule[] = closedRequest(fields.COMPLETIONS_FIELDS);

export const RESPONSES_RULES: readonly RequestRule[] = closedRequest(fields.RESPONSES_FIELDS);
