import {
  type Ending,
  type FindingAction,
  type FindingKind,
  isBroken,
  listOf,
  type ReplyEvent,
  type Stage,
  type ToolCall,
} from '#core';
import { fingerprint } from '#scanning';
import { type MendContext, wasCut } from '../context.js';
import { mendArguments } from './mend-arguments.js';
import { declaredName, reportedName } from './names.js';

const NO_ARGUMENTS = new Set(['', 'null', '""']);

/** Holds calls to the end of the reply, and lets through only those that a client can run. */
export class CallMender implements Stage {
  private readonly calls: ToolCall[] = [];

  constructor(
    private readonly next: Stage,
    private readonly context: MendContext,
  ) {}

  push(event: ReplyEvent): void {
    if (event.type === 'call') this.calls.push(event.call);
    else this.next.push(event);
  }

  end(ending: Ending): void {
    const cut = wasCut(ending, this.context.expectations);
    // A broken stream is a finding of its own, and none of its calls can be trusted to be all there were.
    const calls = isBroken(ending) ? [] : this.calls;
    // The limit can have cut only the last call, but the server's calls and those in the text come in no common order.
    const last = [calls.findLast((call) => call.inText), calls.findLast((call) => !call.inText)];
    const mended = calls.flatMap((call) => this.mend(call, cut && last.includes(call)) ?? []);
    for (const call of withoutEchoes(mended)) this.next.push({ type: 'call', call });
    this.next.end(ending);
  }

  private mend(call: ToolCall, atLimit: boolean): ToolCall | undefined {
    const { tools } = this.context.expectations;
    // Some models write the name only in the id, as `functions.clock:0`.
    const name = declaredName(call.name || (call.id.includes('.') ? call.id : ''), tools) ?? call.name;
    const report = (kind: FindingKind, action: FindingAction): void =>
      this.context.report({ kind, action, function: reportedName(name, tools) });

    const json = call.unreadable ? undefined : this.argumentsOf(call, name, atLimit);
    if (!name || json === undefined) {
      report(atLimit ? 'tool_call_truncated' : 'tool_call_dropped', 'flagged');
      return undefined;
    }
    if (call.inText) report('tool_call_in_text', 'repaired');
    if (call.malformed || name !== call.name || json !== call.arguments) report('tool_call_malformed', 'repaired');
    if (!tools.has(name)) report('tool_call_undeclared', 'flagged');
    return { ...call, name, arguments: json };
  }

  private argumentsOf(call: ToolCall, name: string, atLimit: boolean): string | undefined {
    if (!NO_ARGUMENTS.has(call.arguments.trim())) return mendArguments(call.arguments);
    const required = listOf(this.context.expectations.tools.get(name)?.parameters?.['required']);
    return atLimit || required.length > 0 ? undefined : '{}';
  }
}

/** A call that the server made and also left in the text is one call. */
function withoutEchoes(calls: ToolCall[]): ToolCall[] {
  const made = calls.filter((call) => !call.inText);
  if (made.length === 0 || made.length === calls.length) return calls;
  // The server's parser may have typed or trimmed a value otherwise than we do.
  const loosely = (leaf: unknown): string => JSON.stringify(String(leaf).trim());
  const identity = (call: ToolCall): string => `${call.name} ${fingerprint(call.arguments, loosely)}`;
  const known = new Set(made.map(identity));
  return calls.filter((call) => !call.inText || !known.has(identity(call)));
}
