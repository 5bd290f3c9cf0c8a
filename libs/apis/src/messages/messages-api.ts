import { type Fields, invalidRequest } from '#core';
import type { ClientApi, Conversation } from '../api.js';
import { checkShape } from '../shape.js';
import { encodeWhole, MessagesStream } from './encoder.js';
import { anthropicErrorBody } from './error.js';
import { estimateTokens } from './estimate.js';
import { readRequest } from './request.js';
import { MessagesShape } from './shape.js';

/** Anthropic's Messages API. */
export const messagesApi = {
  name: 'messages',
  errorBody: anthropicErrorBody,

  decode(fields, { requestId }): Conversation {
    checkShape(MessagesShape, fields);
    if ((fields.max_tokens ?? 0) < 1) throw invalidRequest('max_tokens', 'is required, and must be at least 1');
    const request = readRequest(fields);
    const heading = { id: `msg_${requestId}`, model: request.body.model };
    return {
      ...request,
      encodeStream: () => new MessagesStream(heading),
      encodeWhole: ([events = []], closing) => encodeWhole(heading, events, closing),
    };
  },
} satisfies ClientApi;

/** The reply to `POST /v1/messages/count_tokens`. It is an estimate, and no backend is asked. */
export function countMessageTokens(fields: Fields): { input_tokens: number } {
  checkShape(MessagesShape, fields);
  return { input_tokens: estimateTokens(readRequest(fields).body) };
}
