import { type FindingKind, listOf, type ToolCall } from '#core';
import type { MendContext } from '../context.js';
import { mendArguments } from './mend-arguments.js';
import { declaredName } from './names.js';

const NO_ARGUMENTS = new Set(['', 'null', '""']);

export interface CallProblem {
  kind: 'tool_call_dropped' | 'tool_call_truncated';
}

export interface CheckedCall {
  /** Mended as far as it can be. */
  call: ToolCall;
  repairs: readonly FindingKind[];
  problem?: CallProblem;
  /** The client has had it, or a part of it. */
  isSent?: boolean;
}

export interface Circumstances {
  /** The token limit may have cut this call. */
  atLimit?: boolean;
  /** What the client has had of the arguments, which no mend may change. */
  sent?: string;
}

export function checkCall(written: ToolCall, context: MendContext, { atLimit, sent }: Circumstances = {}): CheckedCall {
  const { tools } = context.expectations;
  // Some models write the name only in the id, as `functions.clock:0`.
  const name = declaredName(written.name || (written.id.includes('.') ? written.id : ''), tools) ?? written.name;
  const isSent = sent !== undefined;

  const mayBeEmpty = !atLimit && listOf(tools.get(name)?.parameters?.['required']).length === 0;
  const json = written.unreadable ? undefined : readArguments(written.arguments, mayBeEmpty);
  if (!name || !json?.trimStart().startsWith(sent ?? '')) {
    const kind = atLimit ? 'tool_call_truncated' : 'tool_call_dropped';
    return { call: { ...written, name }, repairs: [], problem: { kind }, isSent };
  }
  const repairs: FindingKind[] = written.inText ? ['tool_call_in_text'] : [];
  if (written.malformed || name !== written.name || json !== written.arguments) repairs.push('tool_call_malformed');
  return { call: { ...written, name, arguments: json }, repairs, isSent };
}

/** Whether a client could run it, for better or worse. */
export function isReadable({ problem }: CheckedCall): boolean {
  return problem?.kind !== 'tool_call_dropped' && problem?.kind !== 'tool_call_truncated';
}

function readArguments(written: string, mayBeEmpty: boolean): string | undefined {
  if (!NO_ARGUMENTS.has(written.trim())) return mendArguments(written);
  return mayBeEmpty ? '{}' : undefined;
}
