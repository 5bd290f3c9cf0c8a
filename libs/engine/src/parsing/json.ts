import { isFields, measureJson, parseJson, writeJson } from '#engine/protocol';

/** No tool takes arguments this deep, and clients could not write them out again. */
export const MAX_CALL_DEPTH = 512;
/** No model writes this many, and parsing them would take far more memory than their text. */
export const MAX_CALL_VALUES = 250_000;

/** The value of JSON that is, or holds, a call's arguments; `undefined` if it is not valid or is too large. */
export function parseCallJson(json: string): unknown {
  return measureJson(json, { depth: MAX_CALL_DEPTH, values: MAX_CALL_VALUES }).passed ? undefined : parseJson(json);
}

const OUTSIDE_STRINGS = /["{}[\]<]/g;
const INSIDE_STRINGS = /["\\]/g;

/** Finds where a JSON object, array or string ends, a piece at a time. It counts brackets and does not validate. */
export class JsonExtent {
  /** The brackets have balanced. */
  closed = false;
  inString = false;
  private depth = 0;
  private escaped = false;

  /**
   * Returns the index after the value, or of a `<` that no JSON could hold. Returns -1 if the value continues after
   * this text.
   */
  read(text: string, from = 0): number {
    let at = from;
    while (at < text.length) {
      if (this.escaped) {
        this.escaped = false;
        at++;
        continue;
      }
      const pattern = this.inString ? INSIDE_STRINGS : OUTSIDE_STRINGS;
      pattern.lastIndex = at;
      if (!pattern.test(text)) break;
      at = pattern.lastIndex;
      const char = text[at - 1];
      if (char === '<') return at - 1;
      if (char === '\\') this.escaped = true;
      else if (char === '"') this.inString = !this.inString;
      else this.depth += char === '{' || char === '[' ? 1 : -1;
      if (this.depth <= 0 && !this.inString) {
        this.closed = true;
        return at;
      }
    }
    return -1;
  }
}

/** Calls `visit` for each character of JSON text, and tells it whether the character is in a string. */
function walk(json: string, visit: (char: string, at: number, inString: boolean) => void): void {
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const char = json.charAt(at);
    if (char === '"') inString = !inString;
    else if (char === '\\') at++;
    else visit(char, at, inString);
  }
}

/** The text of each element of a valid JSON array; for an object, of its keys and values in turn. */
export function jsonParts(json: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  walk(json, (char, at, inString) => {
    if (inString) return;
    if (depth === 1 && ',:}]'.includes(char)) {
      parts.push(json.slice(start, at).trim());
      start = at + 1;
    }
    if (char === '}' || char === ']') depth--;
    else if ((char === '{' || char === '[') && depth++ === 0) start = at + 1;
  });
  return parts.filter(Boolean);
}

/**
 * Returns the members of a valid JSON object. Values stay as they were written, because parsing would round a long
 * number.
 */
export function jsonMembers(json: string): Map<string, string> {
  const parts = jsonParts(json);
  const members = new Map<string, string>();
  for (let at = 0; at < parts.length; at += 2) members.set(String(JSON.parse(parts[at] ?? '')), parts[at + 1] ?? '');
  return members;
}

/** Escapes line breaks and tabs that were written raw inside strings. */
export function escapeControls(json: string): string {
  let escaped = '';
  let start = 0;
  walk(json, (char, at, inString) => {
    if (!inString || char >= ' ') return;
    escaped += json.slice(start, at) + JSON.stringify(char).slice(1, -1);
    start = at + 1;
  });
  return escaped + json.slice(start);
}

/** Returns the same string for JSON texts that differ only in spacing, escapes and the order of keys. */
export function fingerprint(json: string, spell: (leaf: unknown) => string = writeJson): string {
  const parts: string[] = [];
  const pending = [parseCallJson(json)];
  for (const value of pending) {
    if (Array.isArray(value)) {
      parts.push(`[${value.length}`);
      for (const element of value) pending.push(element);
    } else if (isFields(value)) {
      const keys = Object.keys(value).sort();
      parts.push(`{${JSON.stringify(keys)}`);
      for (const key of keys) pending.push(value[key]);
    } else parts.push(spell(value));
  }
  return parts.join();
}
