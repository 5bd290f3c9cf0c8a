// The top-level fields of each API that the gateway reads. What is nested is checked as it is read.
import {
  anything,
  array,
  between,
  boolean,
  filledArray,
  integer,
  name,
  number,
  object,
  optional,
  string,
  stringOrStrings,
  strings,
} from './shape.js';

const MAX_CHOICES = 1024;

const GENERATION = {
  model: string,
  stream: optional(boolean),
  stream_options: optional(object),
  n: optional(between(1, MAX_CHOICES)),
  max_tokens: optional(integer),
  stop: optional(stringOrStrings),
};

/** They can reach the chat form through any API, as unknown fields. */
const CHAT_SETTINGS = {
  ...GENERATION,
  max_completion_tokens: optional(integer),
  reasoning_effort: optional(string),
  response_format: optional(object),
  chat_template_kwargs: optional(object),
};

/** The APIs that are translated into chat. Their replies have room for one choice. */
const BRIDGED = {
  ...CHAT_SETTINGS,
  n: optional(between(1, 1)),
  temperature: optional(number),
  top_p: optional(number),
};

export const CHAT_SHAPE = { messages: filledArray, tools: optional(array), ...CHAT_SETTINGS };

export const MESSAGES_SHAPE = { messages: filledArray, stop_sequences: optional(strings), ...BRIDGED };

export const RESPONSES_SHAPE = {
  instructions: optional(string),
  previous_response_id: optional(name),
  store: optional(boolean),
  parallel_tool_calls: optional(boolean),
  max_output_tokens: optional(between(1)),
  top_logprobs: optional(between(0)),
  include: optional(array),
  metadata: optional(object),
  ...BRIDGED,
};

export const COMPLETIONS_SHAPE = { prompt: anything, ...GENERATION };
export const EMBEDDINGS_SHAPE = { input: anything, model: string };
export const RERANK_SHAPE = { query: anything, documents: filledArray, model: string };
