// What TensorRT-LLM accepts depends on its release and its flags, so these rules apply only after a refusal.
import {
  type ChatBody,
  type RewriteRule,
  dropFields,
  eachMessage,
  fieldsOf,
  messageReasoning,
  omit,
  withChoiceAsWord,
} from 'telltale-gateway/plugin';
import { NEWER_FIELDS } from './fields.js';

const NEAREST_EFFORTS = Object.entries({ none: 'low', minimal: 'low', xhigh: 'high', max: 'high' });

/** Shows the model only the function that the request names. Telltale asks again if the call does not come. */
function withoutNamedChoice(body: ChatBody): ChatBody {
  return fieldsOf(body.tool_choice)['function'] ? { ...withChoiceAsWord(body), tool_choice: 'auto' } : body;
}

export const REWRITES: readonly RewriteRule[] = [
  {
    // Releases up to 1.2 refuse `required`, and later ones do for some models. Telltale asks again if no call comes.
    name: 'trtllm_tool_choice',
    refusal: /tool_choice.*(?:Input should be|is not supported)/,
    apply: (body) => (body.tool_choice === 'required' ? { ...body, tool_choice: 'auto' } : body),
  },
  {
    // After 1.2, a named choice needs a tool parser and a guided decoding backend.
    name: 'trtllm_tool_choice',
    refusal: /tool_choice with a named function requires|force tool_choice/,
    apply: withoutNamedChoice,
  },
  {
    // Releases up to 1.2 lack `strict`, and do not enforce a named choice either. Telltale still checks the arguments.
    name: 'trtllm_strict',
    refusal: /'extra_forbidden', 'loc': \('body', 'tools', \d+, 'function', 'strict'\)/,
    apply(body) {
      if (!body.tools?.some((tool) => 'strict' in tool.function)) return body;
      const tools = body.tools.map((tool) => ({ ...tool, function: omit(tool.function, 'strict') }));
      return withoutNamedChoice({ ...body, tools });
    },
  },
  {
    // Releases up to 1.2 accept only `reasoning`. The refusal lists an error for each message type, and may be cut short.
    ...eachMessage('trtllm_reasoning_name', (message) => {
      const reasoning = messageReasoning(message);
      if (!('reasoning_content' in message)) return message;
      return { ...omit(message, 'reasoning_content'), ...(reasoning && { reasoning }) };
    }),
    refusal: /'loc': \('body', 'messages', \d+/,
  },
  ...NEAREST_EFFORTS.map(([refused, nearest]): RewriteRule => ({
    name: 'trtllm_effort',
    refusal: /reasoning_effort.*Input should be/,
    apply: (body) => (body.reasoning_effort === refused ? { ...body, reasoning_effort: nearest } : body),
  })),
  ...NEWER_FIELDS.map((field): RewriteRule => ({
    ...dropFields('trtllm_unsupported_fields', [field]),
    refusal: new RegExp(`'extra_forbidden', 'loc': \\('body', '${field}'\\)`),
  })),
];
