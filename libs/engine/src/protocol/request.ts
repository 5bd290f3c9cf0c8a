import type { ChatCompletionCreateParamsBase } from 'openai/resources/chat/completions';
import { type Fields, fieldsOf } from './fields.js';

export interface ContentPart extends Fields {
  type: string;
  text?: string;
}

export interface MessageToolCall extends Fields {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

export interface ChatMessage extends Fields {
  role: string;
  content?: string | ContentPart[] | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  tool_calls?: MessageToolCall[] | null;
  tool_call_id?: string;
}

export interface FunctionDefinition extends Fields {
  name: string;
  description?: string | null;
  parameters?: Fields | null;
}

export interface ChatTool extends Fields {
  type: 'function';
  function: FunctionDefinition;
}

type WireFields = Pick<
  ChatCompletionCreateParamsBase,
  'model' | 'stream' | 'stream_options' | 'n' | 'stop' | 'max_tokens' | 'max_completion_tokens'
>;

/** What every request has in common. Fields that Telltale does not know are passed on. */
export type RequestBody = WireFields & Fields;

/** The internal form of a request. Whatever API the client used, a conversation is a chat-completions body. */
export interface ChatBody extends RequestBody, Pick<ChatCompletionCreateParamsBase, 'tool_choice' | 'response_format'> {
  messages: ChatMessage[];
  tools?: ChatTool[] | null;
  reasoning_effort?: string | null;
  chat_template_kwargs?: Fields | null;
}

/** The routes of audio and images. Their requests are never captured. */
export const MEDIA_ROUTES = [
  '/audio/transcriptions',
  '/audio/translations',
  '/audio/speech',
  '/images/generations',
] as const;
/** vLLM's own routes. They are at the server's root, and every other route is below its base URL. */
export const ROOT_ROUTES = ['/tokenize', '/detokenize', '/score', '/classify', '/pooling'] as const;
/** The routes whose replies are judged, but never repaired. */
export const RELAYED_ROUTES = [...MEDIA_ROUTES, ...ROOT_ROUTES] as const;
export type RelayedRoute = (typeof RELAYED_ROUTES)[number];

export const BACKEND_ROUTES = [
  '/chat/completions',
  '/completions',
  '/responses',
  '/embeddings',
  '/rerank',
  ...RELAYED_ROUTES,
] as const;
export type BackendRoute = (typeof BACKEND_ROUTES)[number];

export function isOneOf<Route extends BackendRoute>(
  routes: readonly Route[],
  route: BackendRoute | undefined,
): route is Route {
  return routes.some((one) => one === route);
}

/** A file in a `multipart/form-data` request. */
export interface Upload {
  field: string;
  file: File;
}

export const TRANSPORT_NAMES = ['chat', 'raw', 'responses'] as const;
export type TransportName = (typeof TRANSPORT_NAMES)[number];

export const API_NAMES = [
  'chat',
  'responses',
  'messages',
  'completions',
  'embeddings',
  'rerank',
  'transcriptions',
  'translations',
  'speech',
  'images',
  'tokenize',
  'detokenize',
  'score',
  'classify',
  'pooling',
] as const;
export type ApiName = (typeof API_NAMES)[number];

export function tokenLimit(body: RequestBody): number | undefined {
  return body.max_completion_tokens ?? body.max_tokens ?? undefined;
}

export function stopStrings(body: RequestBody): string[] {
  return [body.stop ?? []].flat();
}

export function asksForJson(body: RequestBody): boolean {
  const { type } = fieldsOf(body['response_format']);
  return type === 'json_object' || type === 'json_schema';
}

/** The servers' own fields for constrained decoding. */
const GRAMMAR_FIELD = /^(?:guided_(?!decoding)|structured_outputs$|structural_tag$|grammar$|json_schema$|regex$|ebnf$)/;

/** Whether a grammar shapes the answer from its first token. */
export function isUnderGrammar(body: RequestBody): boolean {
  const { type = 'text' } = fieldsOf(body['response_format']);
  return type !== 'text' || Object.keys(body).some((key) => GRAMMAR_FIELD.test(key) && body[key] != null);
}

/** Completions take a count, and a count of 0 still returns the logprob of each chosen token. */
export function asksForLogprobs(body: RequestBody): boolean {
  return body['logprobs'] === true || typeof body['logprobs'] === 'number';
}

export type DeclaredTools = ReadonlyMap<string, FunctionDefinition>;

export function declaredTools(body: ChatBody): DeclaredTools {
  return new Map(body.tools?.map((tool) => [tool.function.name, tool.function]));
}

/** Whether the model may call a tool in this turn. */
export function offersTools(body: ChatBody): boolean {
  return Boolean(body.tools?.length) && body.tool_choice !== 'none';
}

export function requiresCall({ tool_choice: choice }: ChatBody): boolean {
  if (typeof choice !== 'object' || choice === null) return choice === 'required';
  return choice.type !== 'allowed_tools' || fieldsOf(choice.allowed_tools)['mode'] === 'required';
}

export function isTextOnly({ content }: ChatMessage): boolean {
  return !Array.isArray(content) || content.every((part) => part.type === 'text');
}

/** A message's text, without its media. */
export function messageText({ content }: ChatMessage): string {
  return Array.isArray(content) ? content.flatMap((part) => part.text ?? []).join('\n') : (content ?? '');
}

export function messageReasoning(message: ChatMessage): string {
  return message.reasoning_content || message.reasoning || '';
}
