// Most of a large request is long strings: turns, files, images. Each is decoded by itself, so that other streams run in
// between, and its bytes are kept for `encodeJson` to send on.
import { randomBytes } from 'node:crypto';
import { setImmediate as otherWork } from 'node:timers/promises';
import { isFields } from '../fields.js';
import { YieldBudget } from '../yield-budget.js';
import { readJson } from './lossless.js';
import { isEscaped, LONG_STRING, Originals, SLICE, slicesOfString } from './long-strings.js';

/** With a number, this is the placeholder for a long string. No client can guess it, and it never leaves this file. */
const MARK = randomBytes(12).toString('base64url');
const [SPACE, COLON] = [0x20, 0x3a];

export interface DecodedJson {
  value: unknown;
  originals?: Originals;
}

/**
 * `readJson` for UTF-8 of any size, though the position in a `SyntaxError` may be relative to a slice. `checkStructure`
 * sees the text before it is parsed, perhaps without its long strings, and throws to refuse it. It is awaited.
 */
export async function decodeJson(json: Buffer, checkStructure: (json: string) => unknown): Promise<DecodedJson> {
  const budget = new YieldBudget();
  const { rest, strings } =
    json.length > SLICE ? await cutLongStrings(json, budget) : { rest: json.toString(), strings: [] };
  await checkStructure(rest);
  if (budget.spend(rest.length)) await otherWork();
  const value = readJson(rest);
  if (budget.spend(rest.length)) await otherWork();
  if (strings.length === 0) return { value };

  const originals = new Originals();
  const texts: string[] = [];
  for (const string of strings) {
    let text = '';
    for (const slice of slicesOfString(string)) {
      text += JSON.parse(slice) as string;
      if (budget.spend(slice.length)) await otherWork();
    }
    originals.add(text, string);
    texts.push(text);
  }
  return { value: putBack(texts, value), originals };
}

async function cutLongStrings(json: Buffer, budget: YieldBudget): Promise<{ rest: string; strings: Buffer[] }> {
  const strings: Buffer[] = [];
  let rest = '';
  let cutUpTo = 0;
  let opening = -1;
  for (let from = 0; from < json.length; from += SLICE) {
    // Latin-1 gives one character for each byte, and a string is faster to search than a buffer.
    const slice = json.toString('latin1', from, from + SLICE);
    for (let at = slice.indexOf('"'); at >= 0; at = slice.indexOf('"', at + 1)) {
      const quote = from + at;
      if (isEscaped(json, quote)) continue;
      if (opening >= 0 && quote - opening >= LONG_STRING && !colonFollows(json, quote)) {
        rest += `${json.toString('utf8', cutUpTo, opening)}"${MARK}${strings.length}"`;
        cutUpTo = quote + 1;
        strings.push(json.subarray(opening, cutUpTo));
      }
      opening = opening < 0 ? quote : -1;
    }
    if (budget.spend(slice.length)) await otherWork();
  }
  return { rest: rest + json.toString('utf8', cutUpTo), strings };
}

function colonFollows(json: Buffer, at: number): boolean {
  let next = at + 1;
  while ((json[next] ?? COLON) <= SPACE) next++;
  return json[next] === COLON;
}

/** Replaces each mark with its text, in place. */
function putBack(texts: readonly string[], value: unknown): unknown {
  if (typeof value === 'string') return value.startsWith(MARK) ? texts[Number(value.slice(MARK.length))] : value;
  if (Array.isArray(value)) for (let at = 0; at < value.length; at++) value[at] = putBack(texts, value[at]);
  else if (isFields(value)) {
    for (const key in value) {
      const member = value[key];
      const restored = putBack(texts, member);
      if (restored !== member) value[key] = restored;
    }
  }
  return value;
}
