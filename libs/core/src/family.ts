import type { Fields } from './fields.js';

/** What a chat template demands of a conversation. */
export const HISTORY_RULE_NAMES = [
  'developer_as_system',
  'single_system',
  'user_required',
  'orphan_results_as_user',
  'no_empty_assistant',
  'alternating_roles',
  'one_call_per_turn',
  'nine_character_ids',
  'function_index_ids',
] as const;
export type HistoryRuleName = (typeof HISTORY_RULE_NAMES)[number];

/** Whether a model thinks when the request does not say. `on`, `off` and `unknown` can be switched. */
export const THINKING_MODES = ['always', 'never', 'on', 'off', 'unknown'] as const;
export type ThinkingMode = (typeof THINKING_MODES)[number];

export const LAST_TURNS = ['user', 'tool'] as const;
export type LastTurn = (typeof LAST_TURNS)[number];

/** A model family is a row of data. Its keys are spelt as in the config file, where operators write rows too. */
export interface Family {
  name: string;
  /** The markers around reasoning; absent if the family has none. */
  markers?: { opener: string; closer: string };
  thinking: ThinkingMode;
  /** Request fields that turn thinking on, and off (or as low as it goes). */
  thinking_on?: Fields;
  thinking_off?: Fields;
  /** Values of `reasoning_effort` that the template refuses, each with its replacement. */
  efforts?: Record<string, string>;
  /** After which kind of last turn the prompt ends inside the reasoning block, when thinking is on. */
  prompt_opens_after: readonly LastTurn[];
  /** The names of the forms in which it writes a tool call as text. */
  dialects: readonly string[];
  end_tokens: readonly string[];
  history: readonly HistoryRuleName[];
  /** Its prompts and replies are harmony, so that the `raw` transport can serve it. */
  harmony?: boolean;
}
