// Most of a large request is a few long strings: files, tool results, images. Read one by one, they stay out of V8's
// large-object space; and since a string cannot change, the bytes that it came as can be sent on in its place.
import { randomUUID } from 'node:crypto';
import { endOfString } from './json-limits.js';

/** A string is long from this many bytes of JSON on. */
export const LONG_STRING = 1024;

/** Leads the number of a string that was cut out. It never leaves this file. */
const MARK = randomUUID();
const COLON_FOLLOWS = /\s*:/y;
const BACKSLASH = 0x5c;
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
export function cutLongStrings(json: Buffer): { outline: string; strings: Buffer[] } {
  // A character for each byte, so that a position in one is a position in the other.
  const view = json.toString('latin1');
  const strings: Buffer[] = [];
  let outline = '';
  let cutUpTo = 0;
  for (let start, end = 0; (start = view.indexOf('"', end)) >= 0;) {
    COLON_FOLLOWS.lastIndex = end = endOfString(view, start) + 1;
    if (end - start < LONG_STRING || COLON_FOLLOWS.test(view)) continue;
    outline += `${json.toString('utf8', cutUpTo, start)}"${MARK}${strings.length}"`;
    strings.push(json.subarray(start, end));
    cutUpTo = end;
  }
  return { outline: outline + json.toString('utf8', cutUpTo), strings };
}

/** A JSON string in UTF-8 as several, each of about this many bytes, whose texts add up to its own. */
export function* slicesOfString(json: Buffer, bytes: number): Generator<string> {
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
  let first = last;
  while (json[first - 1] === BACKSLASH) first--;
  return (last - first) % 2 === 0 ? last : last + 1;
}

/** Puts the strings that were cut out back into the value of their outline. */
export function restoreLongStrings(outline: unknown, texts: readonly string[]): unknown {
  if (typeof outline === 'string')
    return outline.startsWith(MARK) ? texts[Number(outline.slice(MARK.length))] : outline;
  if (typeof outline !== 'object' || outline === null) return outline;
  const members = outline as Record<string | number, unknown>;
  for (const key of Array.isArray(outline) ? outline.keys() : Object.keys(outline)) {
    const member = members[key];
    const restored = restoreLongStrings(member, texts);
    if (restored !== member) members[key] = restored;
  }
  return outline;
}
