export const FINDING_KINDS = [
  'empty_reply',
  'empty_prompt',
  'reasoning_exhausted',
  'reasoning_only',
  'reasoning_unclosed',
  'answer_in_reasoning',
  'reasoning_in_content',
  'stray_marker',
  'tool_call_in_text',
  'tool_call_malformed',
  'tool_call_dropped',
  'tool_call_truncated',
  'tool_call_undeclared',
  'tool_choice_ignored',
  'tool_unsupported',
  'finish_reason_wrong',
  'stream_broken',
  'invalid_json',
  'repetition',
  'unread_markup',
] as const;
export type FindingKind = (typeof FINDING_KINDS)[number];

/** `flagged` means delivered as it is. */
export type FindingAction = 'repaired' | 'retried' | 'flagged' | 'failed';

export interface Finding {
  kind: FindingKind;
  action: FindingAction;
  /** A tool that the request declared; else `undeclared`, or `unknown` when the server hid the name. */
  function?: string;
}

/** The `telltale` member of a reply. */
export interface Report {
  findings: Finding[];
  attempts: number;
}
