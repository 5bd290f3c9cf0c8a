import { setImmediate as otherWork } from 'node:timers/promises';
import { Breather } from '../breather.js';
import { isFields } from '../fields.js';
import { writeJson } from './long-integers.js';
import type { Originals } from './originals.js';
import { aroundMarks, isWrittenAsFields, outlineOf } from './outline.js';
import { SLICE } from './slices.js';

/** About what a number, or the punctuation around a value, takes. */
const CHARS_PER_VALUE = 8;

/**
 * Plain data as JSON, written in pieces, so that other streams run on while a large value is encoded. A long string
 * that is among the `originals` is not encoded again.
 */
export async function encodeJson(value: unknown, originals?: Originals, pieceChars = SLICE): Promise<Buffer> {
  const written: Buffer[] = [];
  const breather = new Breather();
  for (const bytes of bytesOf(value, pieceChars, originals)) {
    written.push(bytes);
    if (breather.isDueAfter(bytes.length)) await otherWork();
  }
  return (written.length === 1 && written[0]) || Buffer.concat(written);
}

function* bytesOf(value: unknown, room: number, originals: Originals | undefined): Generator<Buffer> {
  const { outline, texts } = outlineOf(value);
  const originalOf = originals?.finder();
  let next = 0;
  for (const json of joined(piecesOf(outline, room), room)) {
    for (const [at, part] of aroundMarks(json).entries()) {
      if (at > 0) {
        const text = texts[next++] ?? '';
        const original = originalOf?.(text);
        if (original) yield original;
        else for (const slice of joined(slicesOf(text, room), room)) yield Buffer.from(slice);
      }
      yield Buffer.from(part);
    }
  }
}

function* joined(pieces: Iterable<string>, room: number): Generator<string> {
  let text = '';
  for (const piece of pieces) {
    if ((text += piece).length < room) continue;
    yield text;
    text = '';
  }
  yield text;
}

/** A surrogate pair that is cut becomes two escapes, which a parser joins again. */
function* slicesOf(text: string, room: number): Generator<string> {
  yield '"';
  for (let at = 0; at < text.length; at += room) yield JSON.stringify(text.slice(at, at + room)).slice(1, -1);
  yield '"';
}

function* piecesOf(value: unknown, room: number): Generator<string> {
  if (roomLeftBy(value, room) >= 0) {
    yield writeJson(value);
  } else if (Array.isArray(value)) {
    yield '[';
    yield* itemsOf(value, room);
    yield ']';
  } else if (isWrittenAsFields(value)) {
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    yield '{';
    for (const [at, [key, member]] of members.entries()) {
      yield `${at > 0 ? ',' : ''}${JSON.stringify(key)}:`;
      yield* piecesOf(member, room);
    }
    yield '}';
  } else {
    yield writeJson(value);
  }
}

/** As many items to a piece as fit. */
function* itemsOf(list: readonly unknown[], room: number): Generator<string> {
  for (let start = 0, end = 0; start < list.length; start = end) {
    let left = room;
    while (end < list.length && (left = roomLeftBy(list[end], left)) >= 0) end++;
    if (start > 0) yield ',';
    if (end > start) yield writeJson(list.slice(start, end)).slice(1, -1);
    else yield* piecesOf(list[end++], room);
  }
}

/** An estimate, which gives up once it is below zero. */
function roomLeftBy(value: unknown, room: number): number {
  let left = room - CHARS_PER_VALUE;
  if (typeof value === 'string') return left - value.length;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && left >= 0; at++) left = roomLeftBy(value[at], left);
  } else if (isFields(value)) {
    for (const key in value) if ((left = roomLeftBy(value[key], left)) < 0) break;
  }
  return left;
}
