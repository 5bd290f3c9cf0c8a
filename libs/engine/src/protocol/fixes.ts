import type { Adapter } from './adapter.js';
import type { FindingKind } from './findings.js';

const FIXES: Record<FindingKind, string> = {
  empty_reply: "Check the server's chat template and stop tokens, and look in its log at the time of the request.",
  empty_prompt: 'The server dropped the input. Use `transport: chat`, or upgrade the server.',
  reasoning_exhausted: 'Raise the token limit, give the server a thinking budget, or turn thinking off.',
  reasoning_only:
    "Check that the server's reasoning parser suits the model, and that no stop string ends its thinking.",
  reasoning_unclosed:
    "Turn on the server's reasoning parser, or set `prompt_opens_reasoning: false` if the prompt opens no block.",
  answer_in_reasoning: "The server's reasoning parser ignores the thinking switch. Upgrade the server.",
  reasoning_in_content: "Turn on the server's reasoning parser for this model.",
  stray_marker: "Check the server's reasoning parser and the model's end-of-turn tokens.",
  tool_call_in_text: "Turn on the server's tool parser for this model's dialect.",
  tool_call_malformed: "Check that the server's tool parser suits the model, and upgrade the server.",
  tool_call_dropped: 'Use a tool parser that suits the model, constrained decoding, or a less heavily quantised model.',
  tool_call_truncated: 'Raise the token limit.',
  tool_call_undeclared:
    'The prompt or the history mentions a tool that the request does not declare. Declare it, or remove the mention.',
  tool_call_announced: "Check the server's tool parser and the model's end-of-turn tokens, or use a stronger model.",
  tool_call_repeated:
    'Unless the agent is polling, check that the chat template shows earlier calls and their results.',
  tool_choice_ignored: 'The server does not enforce `tool_choice`. Turn on its constrained decoding.',
  tool_unsupported: 'Turn the hosted tool off in the client.',
  finish_reason_wrong: 'Upgrade the server.',
  stop_ignored: 'Upgrade the server, and check that no proxy on the way drops `stop`.',
  stream_broken:
    "Look in the server's log for a crash or lack of memory, and check the timeouts of proxies on the way.",
  invalid_json: "Turn on the server's constrained decoding.",
  repetition: "Use the sampling settings that the model's makers recommend, and check its quantisation.",
  unread_markup: "Set the model's `chat_template` or `family`, or turn on the server's parsers for this model.",
  tool_arguments_invalid:
    "Mark the tool `strict`, turn on the server's constrained decoding, and check its tool parser.",
  schema_violation: "Turn on the server's constrained decoding, and check that it knows every keyword of the schema.",
  output_repeated: 'Upgrade the server, and check that its tool parser suits the model.',
  garbled_text: 'Serve the model with its own tokenizer files, and upgrade the server.',
  prompt_truncated: "Raise the server's context length, or send less.",
  prompt_incomplete:
    'Use a chat template that shows this part, or set `mode: repair`, which moves it to a place that is shown.',
  parameter_ignored:
    'Upgrade the server or its chat template, take the field out of `drop_fields`, or stop sending it.',
  usage_missing: 'Upgrade the server, and check that no proxy on the way drops `stream_options`.',
  invalid_embedding: 'Serve the model in `bfloat16` or `float32`: its values overflow in a narrower type.',
};

/** What an operator can do so that a finding stops: the adapter's advice, else the general one. */
export function fixFor(kind: FindingKind, adapter?: Adapter): string {
  return adapter?.cures?.[kind] ?? FIXES[kind] ?? 'A plugin reported it.';
}
