import {
  type ChatBody,
  type ChatMessage,
  type Family,
  type HistoryRuleName,
  isTextOnly,
  messageText,
  withMessages,
} from '#engine/protocol';
import { HISTORY_REWRITES, merged, runsOf } from '#engine/models/families';
import {
  callsAsText,
  resultMediaAsUser,
  resultsAsUser,
  systemAsUser,
  toolsInPrompt,
  transcriptAsUser,
} from './as-text.js';
import {
  completed,
  type SchemaFeature,
  withDescriptionInTool,
  withPlainSchema,
  withReferencesInlined,
  withSchemaInDescription,
  withTools,
} from './tool-schemas.js';

/** Narrows an adaptation to the tools or the turns that need it, so that the rest of the prompt stays as it was. */
export interface Scope {
  feature?: SchemaFeature;
  turn?: (message: ChatMessage) => boolean;
}

/** One way to move a part of a request to a place that a template shows. None loses any text. */
interface Adaptation {
  /** Returns the same body if there is nothing to do. */
  apply(body: ChatBody, family: Family, scope?: Scope): ChatBody;
  /** The words in which templates and servers refuse what it changes. */
  refusal?: RegExp;
}

function ofMessages(change: (messages: ChatMessage[], family: Family) => ChatMessage[], refusal?: RegExp): Adaptation {
  return { apply: (body, family) => withMessages(body, change(body.messages, family)), refusal };
}

const ofHistory = (name: HistoryRuleName, refusal?: RegExp): Adaptation => ofMessages(HISTORY_REWRITES[name], refusal);
const ofEach = (change: (message: ChatMessage) => ChatMessage, refusal?: RegExp): Adaptation =>
  ofMessages((messages) => messages.map(change), refusal);
const ofTools = (change: Parameters<typeof withTools>[2]): Adaptation => ({
  apply: (body, _family, scope) => withTools(body, scope?.feature, change),
});

const NO_TOOLS = /does not support tools|tools param requires/i;
const UNKNOWN_ROLE =
  /(?:unexpected|unknown|invalid|unsupported) (?:message )?role|roles? (?:are|is) (?:not )?supported/i;

/** By the names under which they are counted. Where several apply, they do so in this order, because later ones rely on earlier ones. */
export const ADAPTATIONS = {
  developer_as_system: ofHistory('developer_as_system', new RegExp(`developer|${UNKNOWN_ROLE.source}`, 'i')),
  tools_in_prompt: { apply: (body, family) => toolsInPrompt(body, family, true) },
  tools_only_in_prompt: { apply: (body, family) => toolsInPrompt(body, family, false), refusal: NO_TOOLS },
  complete_tools: ofTools(completed),
  description_in_tool: ofTools(withDescriptionInTool),
  inline_references: ofTools(withReferencesInlined),
  schema_in_description: ofTools(withSchemaInDescription),
  plain_schema: ofTools(withPlainSchema),
  result_media_as_user: ofMessages(resultMediaAsUser, /image.*(?:'user'|'tool'|tool message)/i),
  text_parts_as_string: ofEach((message) =>
    Array.isArray(message.content) && isTextOnly(message) ? { ...message, content: messageText(message) } : message,
  ),
  empty_content: ofEach((message) => (message.content == null ? { ...message, content: '' } : message)),
  calls_as_text: { apply: (body, family, scope) => callsAsText(body, family, scope?.turn) },
  results_as_user: {
    apply: (body, _family, scope) => withMessages(body, resultsAsUser(body.messages, scope?.turn !== undefined)),
    refusal: UNKNOWN_ROLE,
  },
  single_system: ofHistory('single_system', /system.*(?:beginning|first|start|only|one)|role 'system' after/i),
  system_as_user: ofMessages(
    systemAsUser,
    /system (?:role|messages?) (?:is |are )?not supported|only user and assistant/i,
  ),
  user_required: ofHistory('user_required', /no user (?:query|message)|at least one user/i),
  orphan_results_as_user: ofHistory(
    'orphan_results_as_user',
    /no previous assistant|preceeding message|preceding message|role 'tool' after/i,
  ),
  no_empty_assistant: ofHistory('no_empty_assistant', /assistant message must have|must not be empty/i),
  merge_neighbours: ofMessages((messages) =>
    runsOf(messages, ({ role }, first) => role === first.role && (role === 'user' || role === 'assistant')).map(
      ({ first, rest }) => merged(first, rest),
    ),
  ),
  alternating_roles: ofHistory('alternating_roles', /alternat|role '\w+' after role/i),
  one_call_per_turn: ofHistory('one_call_per_turn', /single tool.?calls?|one tool.?call/i),
  nine_character_ids: ofHistory('nine_character_ids', /length (?:of )?9\b/i),
  function_index_ids: ofHistory('function_index_ids'),
  transcript_as_user: { apply: transcriptAsUser },
} satisfies Record<string, Adaptation>;

export type AdaptationName = keyof typeof ADAPTATIONS;
export const ADAPTATION_NAMES = Object.keys(ADAPTATIONS) as readonly AdaptationName[];

/** A request on its way through adaptations. */
export interface Adapted {
  readonly body: ChatBody;
  /** The adaptations that have changed it. */
  readonly applied: readonly AdaptationName[];
}

export function adapted(from: Adapted, names: readonly AdaptationName[], family: Family, scope?: Scope): Adapted {
  let { body, applied } = from;
  for (const name of names) {
    // The tools must not be described twice.
    if (name.startsWith('tools_') && describesTools({ body, applied })) continue;
    const adaptation: Adaptation = ADAPTATIONS[name];
    const after = adaptation.apply(body, family, scope);
    if (after !== body) applied = [...applied, name];
    body = after;
  }
  return body === from.body ? from : { body, applied };
}

export function describesTools({ applied }: Adapted): boolean {
  return applied.includes('tools_in_prompt') || applied.includes('tools_only_in_prompt');
}

/** The first adaptation that would change a request which a server has refused in these words. */
export function adaptationAfter(refusal: string, sent: ChatBody, family: Family): AdaptationName | undefined {
  return ADAPTATION_NAMES.find((name) => {
    const adaptation: Adaptation = ADAPTATIONS[name];
    return adaptation.refusal?.test(refusal) && adaptation.apply(sent, family) !== sent;
  });
}
