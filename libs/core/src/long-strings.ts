// Most of a large request is a few long strings: files, tool results, images. Read one by one, they stay out of V8's
// large-object space; and since a string cannot change, the bytes that it came as can be sent on in its place.
import { randomUUID } from 'node:crypto';
import { setImmediate as otherWork } from 'node:timers/promises';
import type { Turn } from './turn.js';

/** A string is long from this many bytes of JSON on. */
export const LONG_STRING = 1024;

/** Leads the number of a string that was cut out. It never leaves this file. */
const MARK = randomUUID();
const SLICE_BYTES = 32 * 1024;
const [SPACE, COLON, BACKSLASH] = [0x20, 0x3a, 0x5c];
const LONGEST_ESCAPE = '\\u0000'.length;

/** The JSON that a request's long strings came as. */
export class Originals {
  private readonly byLength = new Map<number, { text: string; json: Buffer }[]>();

  add(text: string, json: Buffer): void {
    const others = this.byLength.get(text.length);
    if (others) others.push({ text, json });
    else this.byLength.set(text.length, [{ text, json }]);
  }

  /** Finds texts of one length in the order in which they came, since hashing one costs as much as encoding it. */
  finder(): (text: string) => Buffer | undefined {
    const found = new Map<number, number>();
    return (text) => {
      const count = found.get(text.length) ?? 0;
      const next = this.byLength.get(text.length)?.[count];
      if (next?.text !== text) return undefined;
      found.set(text.length, count + 1);
      return next.json;
    };
  }
}

/** A JSON text in UTF-8, cut into its long strings and an outline, which has a short string in the place of each. */
export async function cutLongStrings(json: Buffer, turn: Turn): Promise<{ outline: string; strings: Buffer[] }> {
  const strings: Buffer[] = [];
  let outline = '';
  let cutUpTo = 0;
  let opening = -1;
  for (let from = 0; from < json.length; from += SLICE_BYTES) {
    // A character for each byte, since a string is searched faster than a buffer.
    const slice = json.toString('latin1', from, from + SLICE_BYTES);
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
    if (turn.endsWith(slice.length)) await otherWork();
  }
  return { outline: outline + json.toString('utf8', cutUpTo), strings };
}

function isEscaped(json: Buffer, at: number): boolean {
  let first = at;
  while (first > 0 && json[first - 1] === BACKSLASH) first--;
  return (at - first) % 2 === 1;
}

function colonFollows(json: Buffer, at: number): boolean {
  let next = at + 1;
  while ((json[next] ?? COLON) <= SPACE) next++;
  return json[next] === COLON;
}

/** A JSON string in UTF-8 as several, each of about this many bytes, whose texts add up to its own. */
export function* slicesOfString(json: Buffer, bytes = SLICE_BYTES): Generator<string> {
  let start = 0;
  for (let end; json.length - start > bytes + 1; start = end) {
    end = start + wholeCharacters(json.subarray(start), bytes);
    yield `${start > 0 ? '"' : ''}${json.toString('utf8', start, end)}"`;
  }
  yield `${start > 0 ? '"' : ''}${json.toString('utf8', start)}`;
}

/** A length near `most` that cuts neither a character nor an escape. Halves of a surrogate pair join again. */
function wholeCharacters(json: Buffer, most: number): number {
  let length = most;
  while ((json.readUint8(length) & 0xc0) === 0x80) length--;
  const last = json.lastIndexOf(BACKSLASH, length - 1);
  if (last <= length - LONGEST_ESCAPE) return length;
  return isEscaped(json, last) ? last + 1 : last;
}

/** Puts the strings that were cut out back into the value of their outline. */
export function restoreLongStrings(outline: unknown, texts: readonly string[]): unknown {
  if (typeof outline === 'string')
    return outline.startsWith(MARK) ? texts[Number(outline.slice(MARK.length))] : outline;
  if (typeof outline !== 'object' || outline === null) return outline;
  if (Array.isArray(outline)) return outline.map((item) => restoreLongStrings(item, texts));
  const members = outline as Record<string, unknown>;
  for (const key in members) {
    const restored = restoreLongStrings(members[key], texts);
    if (restored !== members[key]) members[key] = restored;
  }
  return outline;
}
