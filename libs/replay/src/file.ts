import { fieldsOf, isFields, parseJson, SetupError, shape, textOf } from '#engine/protocol';
import { type Capture, CAPTURE_VERSION } from '#engine/capture';
import { CAPTURE_SHAPE } from './schema.js';

const HOW_TO_GET_ONE = 'Download one from the page, or from /requests/ID/capture.';

/** Reads a capture, also if it was saved in PowerShell's UTF-16, with `curl -i`'s headers, or in a code fence. */
export function readCapture(bytes: Buffer, source: string): Capture {
  const refusal = (problem: string): SetupError => new SetupError(`${source} cannot be replayed: ${problem}`);
  const text = decode(bytes);
  if (text.trim() === '') throw refusal('it is empty.');
  const start = text.search(/^\s*\{/m);
  if (start < 0) throw refusal(`it holds no JSON object. ${HOW_TO_GET_ONE}`);
  const value = parseJson(text.slice(start, text.lastIndexOf('}') + 1));
  if (!isFields(value)) throw refusal('its JSON is damaged or cut short.');

  const { telltale_capture: version, error, outcome } = value;
  if (version === undefined) {
    if (error) throw refusal(`it holds an error, not a capture: ${JSON.stringify(textOf(fieldsOf(error)['message']))}`);
    throw refusal(`it is ${outcome ? "a request's record, which holds no text" : 'not a capture'}. ${HOW_TO_GET_ONE}`);
  }
  if (typeof version === 'number' && version > CAPTURE_VERSION) throw refusal('a newer Telltale wrote it. Upgrade.');
  const found = shape.mismatch(CAPTURE_SHAPE, value);
  if (found) throw refusal(`its ${found.path} ${found.problem}.`);
  return value as unknown as Capture;
}

function decode(bytes: Buffer): string {
  const isWide = bytes.length > 1 && bytes.subarray(0, 4).includes(0);
  const isBigEndian = bytes[0] === 0xfe || bytes[0] === 0;
  return new TextDecoder(isWide ? (isBigEndian ? 'utf-16be' : 'utf-16le') : 'utf-8').decode(bytes);
}
