import { setImmediate as otherWork } from 'node:timers/promises';
import { isFields } from './fields.js';
import { writeJson } from './long-integers.js';
import { LONG_STRING, type Originals } from './long-strings.js';
import { Turn } from './turn.js';

/** A string of this length stays out of V8's large-object space, where each one costs system calls. */
const PIECE_CHARS = 32 * 1024;
/** About what a number, or the punctuation around a value, takes. */
const CHARS_PER_VALUE = 8;

/** JSON text, or a string that is too long to be written along with others. */
type Piece = string | { long: string };

/**
 * Plain data as JSON, written in pieces, so that other streams run on while a large value is encoded. A long string
 * that is among the `originals` is not encoded again.
 */
export async function encodeJson(value: unknown, originals?: Originals, pieceChars = PIECE_CHARS): Promise<Buffer> {
  const written: Buffer[] = [];
  const turn = new Turn();
  for (const bytes of bytesOf(piecesOf(value, pieceChars), pieceChars, originals?.finder())) {
    written.push(bytes);
    if (turn.endsWith(bytes.length)) await otherWork();
  }
  return (written.length === 1 && written[0]) || Buffer.concat(written);
}

function* bytesOf(
  pieces: Iterable<Piece>,
  room: number,
  originalOf?: (text: string) => Buffer | undefined,
): Generator<Buffer> {
  let text = '';
  for (const piece of pieces) {
    if (typeof piece === 'string' && (text += piece).length < room) continue;
    yield Buffer.from(text);
    text = '';
    if (typeof piece === 'string') continue;
    const original = originalOf?.(piece.long);
    if (original) yield original;
    else yield* bytesOf(slicesOf(piece.long, room), room);
  }
  yield Buffer.from(text);
}

/** A surrogate pair that is cut becomes two escapes, which a parser joins again. */
function* slicesOf(text: string, room: number): Generator<string> {
  yield '"';
  for (let at = 0; at < text.length; at += room) yield JSON.stringify(text.slice(at, at + room)).slice(1, -1);
  yield '"';
}

function* piecesOf(value: unknown, room: number): Generator<Piece> {
  if (roomLeftBy(value, room) >= 0) {
    yield writeJson(value);
  } else if (typeof value === 'string') {
    yield { long: value };
  } else if (Array.isArray(value)) {
    yield '[';
    yield* itemsOf(value, room);
    yield ']';
  } else if (isFields(value)) {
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
function* itemsOf(list: readonly unknown[], room: number): Generator<Piece> {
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
  if (typeof value === 'string') return value.length < LONG_STRING ? left - value.length : -1;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && left >= 0; at++) left = roomLeftBy(value[at], left);
  } else if (isFields(value)) {
    for (const key in value) if ((left = roomLeftBy(value[key], left)) < 0) break;
  }
  return left;
}
