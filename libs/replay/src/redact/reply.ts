import { type Fields, fieldsOf, isFields, parseJson, textOf, writeJson } from '#engine/protocol';
import type { FieldMask } from './fields.js';
import type { Mask } from './mask.js';
import { CONTAINERS, isProtocol, STREAMED } from './protocol.js';

/** A piece of streamed text, and its place in the masked copy of its event. */
interface Piece {
  text: string;
  holder: Fields;
  key: string;
}

/** Masks the body of a reply: JSON, a stream of events, or anything else. */
export function maskReply(body: string, mask: Mask, fields: FieldMask): string {
  const json = parseJson(body);
  if (typeof json === 'object' && json !== null) return writeJson(fields.value(json));

  const lines = body.split(/(\r\n|\r|\n)/).map((line) => {
    const [, label = '', rest = ''] = /^((?:data|event|error): ?)?(.*)$/s.exec(line) ?? [];
    const event = label ? parseJson(rest) : undefined;
    return { label, rest, event: isFields(event) ? event : undefined };
  });
  const streams = new Map<string, Piece[]>();
  // An event's pieces are removed first, because masking them one by one would use up the short placeholders.
  const events = lines.map(({ event }) => {
    if (!event) return undefined;
    const path = `${textOf(event['type'])} ${textOf(event['item_id'])}`;
    const texts: string[] = [];
    visitPieces(event, path, (holder, key) => {
      texts.push(textOf(holder[key]));
      holder[key] = '';
    });
    const masked = fields.value(event);
    visitPieces(masked, path, (holder, key, stream) => {
      const pieces = streams.get(stream) ?? [];
      streams.set(stream, pieces);
      pieces.push({ holder, key, text: texts.shift() ?? '' });
    });
    return masked;
  });
  for (const pieces of streams.values()) maskTogether(pieces, mask);

  const written = lines.map(({ label, rest }, at) => {
    if (events[at]) return label + writeJson(events[at]);
    return label + (label.startsWith('event') && isProtocol(rest) ? rest : mask.text(rest));
  });
  return written.join('');
}

/** Words and markers are cut anywhere between pieces, so the text is joined, masked and cut again at the same places. */
function maskTogether(pieces: readonly Piece[], mask: Mask): void {
  const masked = mask.text(pieces.map(({ text }) => text).join(''));
  let at = 0;
  for (const { holder, key, text } of pieces) holder[key] = masked.slice(at, (at += text.length));
}

/** Pieces of the same text have the same `stream`. */
function visitPieces(value: unknown, path: string, visit: (holder: Fields, key: string, stream: string) => void): void {
  if (Array.isArray(value)) {
    for (const item of value) visitPieces(item, `${path} ${Number(fieldsOf(item)['index'] ?? 0)}`, visit);
  } else if (isFields(value)) {
    for (const [key, member] of Object.entries(value)) {
      if (typeof member === 'string' && STREAMED.has(key)) visit(value, key, `${path} ${key}`);
      else if (CONTAINERS.has(key)) visitPieces(member, `${path} ${key}`, visit);
    }
  }
}
