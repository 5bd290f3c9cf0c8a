import {
  type ChatBody,
  dropFields,
  eachMessage,
  isFields,
  messageReasoning,
  type MessageToolCall,
  omit,
  optional,
  parseJson,
  type RequestRule,
  withMessages,
  writeJson,
} from '#engine/protocol';
import { resultsInCallOrder, joinSplitTurns } from '#engine/models/families';

/** Servers read one name or the other, depending on their version, and drop the other one. */
export const BOTH_REASONING_NAMES = optional(
  eachMessage('both_reasoning_names', (message) => {
    const reasoning = messageReasoning(message);
    const isSet = !reasoning || (message.reasoning && message.reasoning_content);
    return isSet ? message : { ...message, reasoning, reasoning_content: reasoning };
  }),
);

/** Removes what the chat form of another API's request says in fields that only self-hosted servers know. */
export const STANDARD_FIELDS: readonly RequestRule<ChatBody>[] = [
  dropFields('standard_fields', ['continue_final_message', 'add_generation_prompt']),
  eachMessage('standard_fields', (message) => omit(message, 'reasoning', 'reasoning_content')),
];

/** These rules apply to every server and template. */
const RULES: readonly RequestRule<ChatBody>[] = [
  {
    name: 'tool_choice_without_tools',
    apply(body) {
      const choice = body.tool_choice ?? 'auto';
      const isIdle = !body.tools?.length && (choice === 'auto' || choice === 'none');
      const isSet = body.tools || body.tool_choice || body['parallel_tool_calls'] != null;
      return isIdle && isSet ? omit(body, 'tools', 'tool_choice', 'parallel_tool_calls') : body;
    },
  },
  {
    name: 'reasoning_effort',
    apply(body, { family: { efforts } }) {
      const effort = body.reasoning_effort ?? '';
      return efforts && Object.hasOwn(efforts, effort) ? { ...body, reasoning_effort: efforts[effort] } : body;
    },
  },
  eachMessage('empty_call_list', (message) =>
    message.tool_calls?.length === 0 ? omit(message, 'tool_calls') : message,
  ),
  {
    // An empty last message is the client's placeholder for the answer. A template would close the turn.
    name: 'empty_last_turn',
    apply(body) {
      const last = body.messages.at(-1);
      const isEmpty =
        last?.role === 'assistant' && !last.content?.length && !last.tool_calls && !messageReasoning(last);
      const isPrefill = body['continue_final_message'] === true;
      return isEmpty && !isPrefill && body.messages.length > 1
        ? { ...body, messages: body.messages.slice(0, -1) }
        : body;
    },
  },
  { name: 'results_in_call_order', apply: (body) => withMessages(body, resultsInCallOrder(body.messages)) },
  eachMessage('history_arguments', (message) => {
    const calls = message.tool_calls?.map(withJsonArguments);
    return calls?.some((call, at) => call !== message.tool_calls?.[at]) ? { ...message, tool_calls: calls } : message;
  }),
];

const generalRules = (joinsText: boolean): RequestRule<ChatBody>[] => {
  const joined = (body: ChatBody): ChatBody => withMessages(body, joinSplitTurns(body.messages, joinsText));
  return [{ name: 'split_turn', apply: joined }, ...RULES].map(optional);
};

export const GENERAL_RULES = generalRules(true);
/** For a template that drops the text beside a call. */
export const GENERAL_RULES_KEEPING_TEXT_APART = generalRules(false);

/** Clients replay a call that was malformed, and a server that parses history would refuse the whole conversation. */
function withJsonArguments(call: MessageToolCall): MessageToolCall {
  const given: unknown = call.function.arguments;
  if (typeof given === 'string' && isFields(parseJson(given))) return call;
  const value = isFields(given) ? given : given ? { invalid_arguments: given } : {};
  return { ...call, function: { ...call.function, arguments: writeJson(value) } };
}
