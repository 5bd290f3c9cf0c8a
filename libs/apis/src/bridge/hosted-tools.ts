import type { Finding } from '#core';
import type { RequestObject } from './request-object.js';

/** Tools that a vendor runs, or whose schema only its own models know. A type may go on with a version. */
const HOSTED_TOOLS = [
  'apply_patch',
  'bash',
  'code_execution',
  'code_interpreter',
  'computer',
  'file_search',
  'image_generation',
  'local_shell',
  'mcp',
  'memory',
  'shell',
  'text_editor',
  'tool_search',
  'web_fetch',
  'web_search',
];

/** The finding for a tool that is left out. Any other type is a mistake, and is refused. */
export function leaveOut(tool: RequestObject, supported: string): Finding {
  const type = tool.text('type');
  const name = HOSTED_TOOLS.find((stem) => type === stem || type.startsWith(`${stem}_`));
  if (!name) throw tool.invalid('type', `must be ${supported}`);
  return { kind: 'tool_unsupported', action: 'flagged', function: name };
}
