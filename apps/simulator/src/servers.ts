import { refusedByTensorRt } from './trtllm-fields.js';
import type { Body, Json, RouteName } from './script.js';

/** What sets one kind of server apart on the wire. */
export interface Dialect {
  reasoningFields: string[];
  /** Whether the request switches thinking off in a way that this server reads. */
  thinkingOff(body: Body): boolean;
  /** Why the server answers 400, if it does. */
  refusal?(body: Body, route: RouteName): string | undefined;
  /** The body of that 400, where it differs from other errors. */
  refusalBody?(message: string): Json;
  errorBody(status: number, message: string): Json;
  /** The error for a prompt that does not fit. A server without one carries on. */
  overflow?(tokens: number, limit: number): { message: string; details?: Json };
  /** The last events of a stream that fails, given the error. Default: the error, then `[DONE]`. */
  streamFailure?(error: Json): (Json | string)[];
  /** Its entry in the model list. */
  listing(contextLength: number): Json;
  /** What it answers to GET, outside `/v1`. */
  pages: Record<string, Json | ''>;
  /** How it shows a rendered prompt. */
  rendersBy?: 'tokenize' | 'apply-template' | 'debug-flag';
  /** Request fields that it accepts and does not act on. */
  ignores?: string[];
  /** The field of a choice that names what stopped it. */
  stopField?: string;
  /** `max_tokens` on the completions route, when the request has none. */
  completionLimit?: number;
  acceptsAnyModel?: boolean;
  /** Routes on which a reply cut by the token limit is labelled as finished. */
  hidesTruncation?: RouteName[];
  /** LocalAI v4.3.2's Responses route, which reads only typed items and streams reasoning as text. */
  lossyResponses?: boolean;
}

const typeOf = (status: number): string => (status < 500 ? 'invalid_request_error' : 'server_error');
const pythonTypeOf = (status: number): string => (status < 500 ? 'BadRequestError' : 'InternalServerError');

const nested = (code: number, message: string): Json => ({ error: { message, type: typeOf(code), param: null, code } });
const uncoded = (status: number, message: string): Json => ({
  error: { message, type: typeOf(status), param: null, code: null },
});
const flat = (code: number, message: string): Json => ({
  object: 'error',
  message,
  type: pythonTypeOf(code),
  param: null,
  code,
});

/** Templates test for a real `false`, so the string "false" does nothing. */
const templateOff = ({ chat_template_kwargs: kwargs }: Body): boolean =>
  kwargs?.['enable_thinking'] === false || kwargs?.['thinking'] === false;
const effortOff = (body: Body): boolean => (body.reasoning_effort ?? body.reasoning?.effort) === 'none';
const templateOrEffortOff = (body: Body): boolean =>
  templateOff(body) || (effortOff(body) && body.chat_template_kwargs?.['enable_thinking'] !== true);

const maximumContext = (tokens: number, limit: number): { message: string } => ({
  message: `This model's maximum context length is ${limit} tokens. However, your request has ${tokens} input tokens.`,
});

export const SERVERS = {
  vllm: {
    reasoningFields: ['reasoning'],
    thinkingOff: templateOrEffortOff,
    refusal: (body) =>
      body['continue_final_message'] === true && body['add_generation_prompt'] !== false
        ? 'Cannot set both `continue_final_message` and `add_generation_prompt` to True.'
        : undefined,
    errorBody: (code, message) => ({ error: { message, type: pythonTypeOf(code), param: null, code } }),
    overflow: maximumContext,
    listing: (contextLength) => ({ owned_by: 'vllm', max_model_len: contextLength }),
    pages: { '/health': '', '/version': { version: '0.16.0' } },
    rendersBy: 'tokenize',
    stopField: 'stop_reason',
    completionLimit: 16,
  },
  trtllm: {
    reasoningFields: ['reasoning_content', 'reasoning'],
    thinkingOff: templateOff,
    refusal: refusedByTensorRt,
    refusalBody: (error) => ({ error }),
    errorBody: flat,
    overflow: (tokens, limit) => ({
      message: `The sum of prompt length (${tokens}) and query length (0) should not exceed max_num_tokens (${limit})`,
    }),
    streamFailure: (error) => [nested(500, String(error['message'])), '[DONE]', '[DONE]'],
    listing: () => ({ owned_by: 'tensorrt_llm' }),
    pages: { '/health': '', '/health_generate': '', '/version': { version: '1.2.0' } },
    stopField: 'stop_reason',
    hidesTruncation: ['responses'],
  },
  localai: {
    reasoningFields: ['reasoning'],
    thinkingOff: (body) => body.metadata?.['enable_thinking'] === 'false',
    errorBody: nested,
    listing: () => ({}),
    pages: { '/healthz': '', '/readyz': '', '/version': { version: 'v4.3.2' } },
    hidesTruncation: ['chat', 'completions', 'responses'],
    lossyResponses: true,
  },
  llamacpp: {
    reasoningFields: ['reasoning_content'],
    thinkingOff: templateOff,
    refusal(body) {
      if (typeof (body.chat_template_kwargs?.['enable_thinking'] ?? true) !== 'boolean') {
        return 'invalid type for "enable_thinking" (expected boolean)';
      }
      return body['previous_response_id'] ? "llama.cpp does not support 'previous_response_id'." : undefined;
    },
    errorBody: nested,
    overflow: (tokens, limit) => ({
      message: `request (${tokens} tokens) exceeds the available context size (${limit} tokens)`,
      details: { type: 'exceed_context_size_error', n_prompt_tokens: tokens, n_ctx: limit },
    }),
    streamFailure: (error) => [error],
    listing: (contextLength) => ({ owned_by: 'llamacpp', meta: { n_ctx: contextLength } }),
    pages: { '/health': { status: 'ok' }, '/props': { build_info: 'b9222', eos_token: '<|im_end|>' } },
    rendersBy: 'apply-template',
    acceptsAnyModel: true,
    hidesTruncation: ['responses'],
  },
  sglang: {
    reasoningFields: ['reasoning_content'],
    thinkingOff: templateOrEffortOff,
    errorBody: flat,
    overflow: (tokens, limit) => ({
      message: `The input (${tokens} tokens) is longer than the model's context length (${limit} tokens).`,
    }),
    streamFailure: (error) => [{ error }, '[DONE]'],
    listing: (contextLength) => ({ owned_by: 'sglang', max_model_len: contextLength }),
    pages: { '/health': '', '/health_generate': '' },
    stopField: 'matched_stop',
  },
  ollama: {
    reasoningFields: ['reasoning'],
    thinkingOff: effortOff,
    errorBody: uncoded,
    streamFailure: () => [{ object: 'chat.completion.chunk', choices: [{ index: 0, delta: {}, finish_reason: null }] }],
    listing: () => ({ owned_by: 'library' }),
    pages: { '/api/version': { version: '0.33.0' } },
    rendersBy: 'debug-flag',
    ignores: ['max_completion_tokens', 'tool_choice', 'n', 'chat_template_kwargs'],
  },
  openai: {
    reasoningFields: ['reasoning_content'],
    thinkingOff: templateOrEffortOff,
    errorBody: uncoded,
    overflow: (tokens, limit) => ({ ...maximumContext(tokens, limit), details: { code: 'context_length_exceeded' } }),
    listing: () => ({ owned_by: 'system' }),
    pages: {},
  },
} satisfies Record<string, Dialect>;

export type ServerName = keyof typeof SERVERS;

export const SERVER_NAMES = Object.keys(SERVERS) as ServerName[];
