import {
  type Adapter,
  type RewriteRule,
  type ChatMessage,
  dropFields,
  eachMessage,
  fieldsOf,
  omit,
  renameField,
} from 'telltale-gateway/plugin';

/** These fields tune a self-hosted model, and a provider that knows none of them can still answer the same question. */
const TUNING_FIELDS = [
  'chat_template_kwargs',
  'include_reasoning',
  'min_p',
  'reasoning_effort',
  'repetition_penalty',
  'thinking_token_budget',
  'top_k',
];

/** What servers and other gateways put in a reply's message, which clients then send back. */
const REPLAYED_FIELDS = [
  'annotations',
  'provider_specific_fields',
  'reasoning',
  'reasoning_content',
  'reasoning_details',
  'thinking_blocks',
];

/** These words refuse a field itself, and not one caller's value for it. */
const UNKNOWN =
  '(?:unrecognized|unknown|unexpected)(?! (?:variant|value))|unsupported parameter|is unsupported|extra_forbidden|extra inputs|not allowed';

function refusalOf(field: string): RegExp {
  return new RegExp(`^(?=.*(?:${UNKNOWN}))(?=.*\\b${field}\\b)`, 'is');
}

/** A document of the Messages API has no file name. */
function withNamedFiles(message: ChatMessage): ChatMessage {
  if (!Array.isArray(message.content)) return message;
  const { content } = message;
  const named = content.map((part) => {
    const file = fieldsOf(part['file']);
    return file['file_data'] && !file['filename'] ? { ...part, file: { ...file, filename: 'document.pdf' } } : part;
  });
  return named.some((part, at) => part !== content[at]) ? { ...message, content: named } : message;
}

const REWRITES: readonly RewriteRule[] = [
  ...TUNING_FIELDS.map((field): RewriteRule => ({
    ...dropFields('openai_refused_fields', [field]),
    refusal: refusalOf(field),
  })),
  ...REPLAYED_FIELDS.map((field) => ({
    ...eachMessage('openai_refused_fields', (message) => omit(message, field)),
    refusal: refusalOf(field),
  })),
  // Claude Code's user id has about 150 characters, and OpenAI accepts 64.
  { ...dropFields('openai_refused_fields', ['user']), refusal: /['"`]user['"`].*too long/i },
  {
    ...renameField('openai_max_tokens', 'max_tokens', 'max_completion_tokens'),
    refusal: /'max_tokens' is not supported.*'max_completion_tokens'/,
  },
  // OpenAI reports a missing file name as a missing file id.
  { ...eachMessage('openai_file_name', withNamedFiles), refusal: /Missing required parameter: .*\.file\.file/ },
];

/** Any OpenAI-compatible server. It may be one of the others, so it refuses the control fields of all of them. */
export function openAiBeside(others: readonly Adapter[]): Adapter {
  const controls = others.flatMap((adapter) => adapter.controls ?? []);
  const readError: Adapter['readError'] = (error) =>
    others.map((adapter) => adapter.readError?.(error)).find((read) => read?.code === 'context_length_exceeded') ??
    error;
  return { name: 'openai', mayBeStrict: true, concessions: REWRITES, controls, readError };
}
