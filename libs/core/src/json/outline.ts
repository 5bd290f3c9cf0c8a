// Most of a large request is a few long strings: files, tool results, images. They are read and written one by one, apart
// from an outline that has a mark in the place of each.
import { randomUUID } from 'node:crypto';
import { setImmediate as otherWork } from 'node:timers/promises';
import type { Breather } from '../breather.js';
import { type Fields, isFields } from '../fields.js';
import { isEscaped, SLICE } from './slices.js';

/** A string is long from this length on. */
export const LONG_STRING = 1024;

/** No client can guess it, and it never leaves the process. */
const MARK = randomUUID();
const QUOTED_MARK = JSON.stringify(MARK);
const [SPACE, COLON] = [0x20, 0x3a];

/** A JSON text in UTF-8, cut into its outline and its long strings. */
export async function cutLongStrings(
  json: Buffer,
  breather: Breather,
): Promise<{ outline: string; strings: Buffer[] }> {
  const strings: Buffer[] = [];
  let outline = '';
  let cutUpTo = 0;
  let opening = -1;
  for (let from = 0; from < json.length; from += SLICE) {
    // A character for each byte, since a string is searched faster than a buffer.
    const slice = json.toString('latin1', from, from + SLICE);
    for (let at = slice.indexOf('"'); at >= 0; at = slice.indexOf('"', at + 1)) {
      const quote = from + at;
      if (isEscaped(json, quote)) continue;
      if (opening >= 0 && quote - opening >= LONG_STRING && !colonFollows(json, quote)) {
        outline += `${json.toString('utf8', cutUpTo, opening)}"${MARK}${strings.length}"`;
        cutUpTo = quote + 1;
        strings.push(json.subarray(opening, cutUpTo));
      }
      opening = opening < 0 ? quote : -1;
    }
    if (breather.isDueAfter(slice.length)) await otherWork();
  }
  return { outline: outline + json.toString('utf8', cutUpTo), strings };
}

function colonFollows(json: Buffer, at: number): boolean {
  let next = at + 1;
  while ((json[next] ?? COLON) <= SPACE) next++;
  return json[next] === COLON;
}

/** Puts the strings that were cut out back into the value of their outline. */
export function restoreLongStrings<Value>(outline: Value, texts: readonly string[]): Value {
  return mapStrings(outline, (text) =>
    text.startsWith(MARK) ? texts[Number(text.slice(MARK.length))] : text,
  ) as Value;
}

/** A value's outline, and its long strings in the order in which they are written. */
export function outlineOf(value: unknown): { outline: unknown; texts: string[] } {
  const texts: string[] = [];
  const outline = mapStrings(value, (text) => {
    if (text.length < LONG_STRING) return text;
    texts.push(text);
    return MARK;
  });
  return { outline, texts };
}

/** The JSON of an outline, or of a part of one, cut wherever a long string belongs. */
export function aroundMarks(json: string): string[] {
  return json.split(QUOTED_MARK);
}

/** A plugin may send an object that writes itself. */
export function isWrittenAsFields(value: unknown): value is Fields {
  return isFields(value) && typeof value.toJSON !== 'function';
}

/** Copies only the lists and objects in which something changes. */
function mapStrings(value: unknown, map: (text: string) => unknown): unknown {
  if (typeof value === 'string') return map(value);
  if (Array.isArray(value)) {
    let copy: unknown[] | undefined;
    for (let at = 0; at < value.length; at++) {
      const mapped = mapStrings(value[at], map);
      if (mapped !== value[at]) (copy ??= value.slice())[at] = mapped;
    }
    return copy ?? value;
  }
  if (!isWrittenAsFields(value)) return value;
  let copy: typeof value | undefined;
  for (const key in value) {
    const member = value[key];
    const mapped = mapStrings(member, map);
    if (mapped !== member) (copy ??= { ...value })[key] = mapped;
  }
  return copy ?? value;
}
