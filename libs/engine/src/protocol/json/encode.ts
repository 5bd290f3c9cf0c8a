import { randomBytes } from 'node:crypto';
import { setImmediate as otherWork } from 'node:timers/promises';
import { type Fields, isFields, sumOf } from '../fields.js';
import { YieldBudget } from '../yield-budget.js';
import { writeJson } from './lossless.js';
import { LONG_STRING, type Originals, SLICE } from './long-strings.js';

/** A placeholder for a long value. No client can guess it, and it never leaves this file. */
const MARK = randomBytes(12).toString('base64url');

/** A long string, or a long list of token ids. */
type LongValue = string | unknown[];
type Piece = string | Buffer;

interface Cut {
  /** In the order in which they are written. */
  longValues: LongValue[];
  /** Up to this many characters are quicker to encode in place. */
  charsToSpare: number;
}

const knownJson = new WeakMap<unknown[], Buffer>();

/** Makes `encodeJson` write this text for the list. The list is frozen, so that the two cannot come to differ. */
export function withJson<List extends unknown[]>(list: List, json: string): List {
  knownJson.set(list, Buffer.from(json));
  Object.freeze(list);
  return list;
}

/**
 * `writeJson` as UTF-8. Long values are written in slices, between which other streams run, and a long string that is
 * among the `originals` is not encoded again.
 */
export async function encodeJson(value: unknown, originals?: Originals): Promise<Buffer> {
  const cut: Cut = { longValues: [], charsToSpare: originals ? 0 : SLICE };
  const outline = writeJson(cutInto(cut, value));
  const { longValues } = cut;
  if (longValues.length === 0) return joined([outline]);

  const between = outline.split(`"${MARK}"`);
  const pieces: Piece[] = between.slice(0, 1);
  const originalOf = originals?.finder();
  const budget = new YieldBudget();
  for (const [at, long] of longValues.entries()) {
    const known = typeof long === 'string' ? originalOf?.(long) : knownJson.get(long);
    for (const bytes of known ? [known] : slicesOf(long)) {
      pieces.push(bytes);
      if (budget.spend(bytes.length)) await otherWork();
    }
    pieces.push(between[at + 1] ?? '');
  }
  return joined(pieces);
}

/** The buffer has memory of its own, because a body lives as long as its stream, and would keep all of Node's pool alive. */
function joined(pieces: readonly Piece[]): Buffer {
  const all = Buffer.allocUnsafeSlow(sumOf(pieces, (piece) => Buffer.byteLength(piece)));
  let end = 0;
  for (const piece of pieces) end += typeof piece === 'string' ? all.write(piece, end) : piece.copy(all, end);
  return all;
}

/** A copy with a mark for each long value. */
function cutInto(cut: Cut, value: unknown): unknown {
  if (isLong(value) && (cut.charsToSpare -= value.length) < 0) {
    cut.longValues.push(value);
    return MARK;
  }
  if (Array.isArray(value)) return value.map((item) => cutInto(cut, item));
  // An object with ordered keys, or one from a plugin, may have its own `toJSON`.
  if (!isFields(value) || typeof value['toJSON'] === 'function') return value;
  let copy: Fields | undefined;
  for (const key in value) {
    const given = value[key];
    const member = cutInto(cut, given);
    if (member !== given) (copy ??= { ...value })[key] = member;
  }
  return copy ?? value;
}

function isLong(value: unknown): value is LongValue {
  if (typeof value === 'string') return value.length >= LONG_STRING;
  if (!Array.isArray(value)) return false;
  return knownJson.has(value) || (value.length > SLICE && value.every((item) => typeof item === 'number'));
}

/** A surrogate pair that is cut becomes two escapes, which a parser joins again. */
function* slicesOf(long: LongValue): Generator<Buffer> {
  const separator = typeof long === 'string' ? '' : ',';
  for (let at = 0; at < long.length; at += SLICE) {
    const json = JSON.stringify(long.slice(at, at + SLICE));
    const continued = at > 0 ? separator + json.slice(1) : json;
    yield Buffer.from(at + SLICE < long.length ? continued.slice(0, -1) : continued);
  }
}
