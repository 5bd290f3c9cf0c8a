import {
  type ChatBody,
  eachMessage,
  fieldsOf,
  isTextOnly,
  listOf,
  messageText,
  renameField,
  type RequestRule,
  textOf,
} from 'telltale-gateway/plugin';

/** Template variables are ignored. The switch is in `metadata`, whose values must be strings. */
const thinkingSwitch: RequestRule<ChatBody> = {
  name: 'localai_thinking_switch',
  apply(body, { thinking }) {
    const metadata = fieldsOf(body['metadata']);
    if (thinking === undefined || metadata['enable_thinking'] === String(thinking)) return body;
    return { ...body, metadata: { ...metadata, enable_thinking: String(thinking) } };
  },
};

export const CHAT_RULES: readonly RequestRule<ChatBody>[] = [
  thinkingSwitch,
  renameField('localai_max_tokens', 'max_completion_tokens', 'max_tokens'),
  eachMessage('localai_string_content', (message) =>
    Array.isArray(message.content) && isTextOnly(message) ? { ...message, content: messageText(message) } : message,
  ),
];

const TEXT_PARTS: readonly unknown[] = ['input_text', 'output_text', 'text'];

/** The Responses route drops `output_text` and `text` parts, and joins the rest with nothing between them. */
function withStringContent(item: unknown): unknown {
  const fields = fieldsOf(item);
  const parts = listOf(fields['content']).map(fieldsOf);
  if (fields['type'] !== 'message' || parts.length === 0) return item;
  if (!parts.every((part) => TEXT_PARTS.includes(part['type']))) return item;
  return { ...fields, content: parts.map((part) => textOf(part['text'])).join('\n') };
}

export const RESPONSES_RULES: readonly RequestRule[] = [
  {
    name: 'localai_string_content',
    apply(body) {
      const items = listOf(body['input']);
      const input = items.map(withStringContent);
      return input.every((item, at) => item === items[at]) ? body : { ...body, input };
    },
  },
  {
    name: 'localai_text_format',
    apply(body) {
      const { format } = fieldsOf(body['text']);
      return format ? { ...body, text_format: format } : body;
    },
  },
];
