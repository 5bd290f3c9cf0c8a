import { fieldsOf } from '#core';
import type { Tags } from '#families';
import { Markers, type Reading, type Tape } from '#scanning';
import { literalJson, typedJson, typesOf } from './typed-value.js';

// Each reader returns the arguments as JSON text, or `undefined` if they cannot be read.

export function* readTaggedArguments(
  tape: Tape,
  tags: Tags,
  closers: string[],
  parameters: unknown,
): Reading<string | undefined> {
  const members = new Map<string, string>();
  const values: string[] = [];
  while (yield* tape.accept(tags.keyStart)) {
    const [writtenKey] = yield* tape.readUntil(Markers.of(tags.keyEnd));
    if (!(yield* tape.accept(tags.keyEnd))) return undefined;
    let isString: boolean | undefined;
    if (tags.valueStarts) {
      yield* tape.space();
      const start = yield* tape.accept(...Object.keys(tags.valueStarts));
      if (!start) return undefined;
      isString = tags.valueStarts[start];
    }
    const written = yield* readValue(tape, tags, closers);
    if (written === undefined) return undefined;
    const key = writtenKey.trim();
    const value = tags.padded ? unpadded(written) : written;
    const json = typedJson(
      value,
      isString === undefined ? typesOf(parameters, key) : new Set(isString ? ['string'] : []),
    );
    if ((members.get(key) ?? json) !== json) return undefined;
    members.set(key, json);
    values.push(value);
  }
  // A value whose end tag was forgotten has swallowed the next parameter.
  const missing = Object.keys(fieldsOf(fieldsOf(parameters)['properties'])).filter((key) => !members.has(key));
  const swallowed = missing.some((key) => values.some((value) => value.includes(tags.keyStart + key + tags.keyEnd)));
  return swallowed ? undefined : objectJson([...members]);
}

function objectJson(members: [key: string, json: string][]): string {
  return `{${members.map(([key, json]) => `${JSON.stringify(key)}:${json}`).join(',')}}`;
}

function unpadded(value: string): string {
  const newline = value.startsWith('\r\n') ? '\r\n' : '\n';
  return value.slice(
    value.startsWith(newline) ? newline.length : 0,
    value.endsWith(newline) ? -newline.length : undefined,
  );
}

/** Values are not escaped, so an end tag ends one only if the call's markup goes on after it. */
function* readValue(tape: Tape, { keyStart, valueEnd }: Tags, closers: string[]): Reading<string | undefined> {
  let value = '';
  while (yield* tape.passUntil(Markers.of(valueEnd), (text) => (value += text))) {
    yield* tape.accept(valueEnd);
    const space = yield* tape.space();
    if (!(yield* tape.peek()) || (yield* tape.sees(keyStart, ...closers))) return value;
    value += valueEnd + space;
  }
  return undefined;
}

const QUOTE = '<|"|>';
const BARE_WORD = /[^\s{}[\],:<]*/y;

/** `{city:<|"|>Oslo<|"|>,days:3}` */
export function* readBracedArguments(tape: Tape): Reading<string | undefined> {
  let json = '';
  let depth = 0;
  do {
    yield* tape.space();
    const token = yield* tape.accept('{', '}', '[', ']', ',', ':', QUOTE);
    if (token === QUOTE) {
      const [text] = yield* tape.readUntil(Markers.of(QUOTE));
      if (!(yield* tape.accept(QUOTE))) return undefined;
      json += JSON.stringify(text);
    } else if (token) {
      depth += Number('{['.includes(token)) - Number('}]'.includes(token));
      json += token;
    } else if (yield* tape.sees('"')) {
      json += yield* tape.json();
    } else {
      const word = yield* tape.run(BARE_WORD);
      if (!word) return undefined;
      yield* tape.space();
      json += (yield* tape.sees(':')) ? JSON.stringify(word) : ` ${literalJson(word)}`;
    }
  } while (depth > 0);
  return json;
}

/** `(city="Oslo", days=3)` */
export function* readKeywordArguments(tape: Tape): Reading<string | undefined> {
  const members: [string, string][] = [];
  yield* tape.accept('(');
  while (!(yield* tape.acceptAfter(/[\s,]*/y, ')'))) {
    yield* tape.run(/[\s,]*/y);
    const key = yield* tape.run(/\w*/y);
    if (!key || !(yield* tape.accept('='))) return undefined;
    const value = (yield* tape.sees('"', '[', '{')) ? yield* tape.json() : yield* tape.run(/[\w.+-]*/y);
    members.push([key, literalJson(value)]);
  }
  return objectJson(members);
}
