import { type ChatMessage, type Family, isTextOnly, messageReasoning, messageText, omit } from '#engine/protocol';
import { joinedContent, merged, runsOf, wrapped } from './merge.js';

/** Placeholders for a turn that a template demands. They say as little as the template allows. */
const SILENT_USER: ChatMessage = { role: 'user', content: '' };
const SILENT_ASSISTANT: ChatMessage = { role: 'assistant', content: '…' };

const isSystem = ({ role }: ChatMessage): boolean => role === 'system';
const isSpeaker = ({ role }: ChatMessage): boolean => role === 'user' || role === 'assistant';

export function developerAsSystem(messages: ChatMessage[]): ChatMessage[] {
  return messages.map((message) => (message.role === 'developer' ? { ...message, role: 'system' } : message));
}

/**
 * Merges the opening system messages. A later one goes into the next user turn, and not to the start, so that the turns
 * before it stay in the server's prefix cache.
 */
export function singleSystem(messages: ChatMessage[]): ChatMessage[] {
  const opening = messages.findIndex((message) => !isSystem(message));
  const [first, ...others] = opening < 0 ? messages : messages.slice(0, opening);
  const turns = first ? [merged(first, others)] : [];
  let late: ChatMessage[] = [];
  for (const message of opening < 0 ? [] : messages.slice(opening)) {
    if (isSystem(message)) late.push(wrapped('system', message));
    // Nothing may stand between a call and its results.
    else if (late.length === 0 || message.role === 'tool') turns.push(message);
    else {
      if (message.role === 'user') turns.push({ ...message, content: joinedContent([...late, message]) });
      else turns.push({ role: 'user', content: joinedContent(late) }, message);
      late = [];
    }
  }
  return late.length > 0 ? [...turns, { role: 'user', content: joinedContent(late) }] : turns;
}

/**
 * The Agents SDK replays one turn's reasoning, text and calls as separate messages. Two messages that both have text
 * are not merged. Without `joinsText`, a message that has only text is not joined to the calls after it either.
 */
export function joinSplitTurns(messages: ChatMessage[], joinsText = true): ChatMessage[] {
  const continues = (message: ChatMessage, first: ChatMessage): boolean =>
    message.role === 'assistant' &&
    first.role === 'assistant' &&
    message['name'] === first['name'] &&
    (joinsText || Boolean(messageReasoning(first))) &&
    (first.content ? !message.content && Boolean(message.tool_calls?.length) : Boolean(messageReasoning(first)));
  const maySplit = messages.some(({ role }, at) => role === 'assistant' && messages[at + 1]?.role === 'assistant');
  if (!maySplit) return messages;
  return runsOf(messages, continues).map(({ first, rest }) => merged(first, rest));
}

/** A user message must exist, and must come before any call, because Llama's template takes the first turn for the user's. */
export function userRequired(messages: ChatMessage[]): ChatMessage[] {
  const start = messages.findIndex((message) => !isSystem(message));
  if (!messages[start]?.tool_calls?.length && messages.some(({ role }) => role === 'user')) return messages;
  return messages.toSpliced(start < 0 ? messages.length : start, 0, SILENT_USER);
}

/** An empty turn is removed. One that has only reasoning stays, as the model wrote it. */
export function noEmptyAssistant(messages: ChatMessage[], { markers }: Family): ChatMessage[] {
  return messages.flatMap((message) => {
    if (message.role !== 'assistant' || message.tool_calls?.length) return message;
    if (!isTextOnly(message) || messageText(message)) return message;
    const reasoning = messageReasoning(message);
    if (!reasoning) return [];
    const content = markers ? markers.opener + reasoning + markers.closer : reasoning;
    return { ...omit(message, 'reasoning', 'reasoning_content'), content };
  });
}

/** User and assistant alternate, and the user comes first. Mistral's templates do not count calls and results as turns. */
export function alternatingRoles(messages: ChatMessage[]): ChatMessage[] {
  let due = SILENT_USER;
  const runs = runsOf(messages, (message, first) => isSpeaker(message) && message.role === first.role);
  return runs.flatMap(({ first, rest }) => {
    const turn = merged(first, rest);
    if (!isSpeaker(turn) || turn.tool_calls?.length) return turn;
    if (turn.role !== due.role) return [due, turn];
    due = due === SILENT_USER ? SILENT_ASSISTANT : SILENT_USER;
    return turn;
  });
}
