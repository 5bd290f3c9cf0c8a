import { writeJson } from '#core';

export const SSE_DONE = 'data: [DONE]\n\n';
export const SSE_COMMENT = ': keep-alive\n\n';

export function sseEvent(data: unknown, name?: string): string {
  return `${name ? `event: ${name}\n` : ''}data: ${writeJson(data)}\n\n`;
}
