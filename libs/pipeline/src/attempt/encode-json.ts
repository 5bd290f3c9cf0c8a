import { setImmediate as otherWork } from 'node:timers/promises';
import { isFields, writeJson } from '#core';

/** A string of this length stays out of V8's large-object space, where each one costs system calls. */
const PIECE_CHARS = 32 * 1024;
const BYTES_PER_TURN = 512 * 1024;
/** About what a number, or the punctuation around a value, takes. */
const CHARS_PER_VALUE = 8;

/** Plain data as JSON, written in pieces, so that other streams run on while a large request is encoded. */
export async function encodeJson(value: unknown, pieceChars = PIECE_CHARS): Promise<Buffer> {
  const written: Buffer[] = [];
  let bytesThisTurn = 0;
  for (const piece of piecesOf(value, pieceChars)) {
    const bytes = Buffer.from(piece);
    written.push(bytes);
    if ((bytesThisTurn += bytes.length) < BYTES_PER_TURN) continue;
    bytesThisTurn = 0;
    await otherWork();
  }
  return Buffer.concat(written);
}

function* piecesOf(value: unknown, room: number): Generator<string> {
  if (roomLeftBy(value, room) >= 0) {
    yield writeJson(value);
  } else if (typeof value === 'string') {
    // A surrogate pair that is cut becomes two escapes, which a parser joins again.
    yield '"';
    for (let at = 0; at < value.length; at += room) yield JSON.stringify(value.slice(at, at + room)).slice(1, -1);
    yield '"';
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
  if (typeof value !== 'object' || value === null) return left;
  for (const inner of Array.isArray(value) ? value : Object.values(value)) {
    if ((left = roomLeftBy(inner, left)) < 0) break;
  }
  return left;
}
