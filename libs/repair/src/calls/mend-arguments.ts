import { fieldsOf, isFields, parseJson } from '#core';
import { escapeControls, JsonExtent, jsonMembers } from '#scanning';

const FENCED = /^```(?:json)?([^]*)```$/;

/** Arguments as the text of one JSON object, if there is exactly one way to read them so. Nothing is ever added. */
export function mendArguments(written: string): string | undefined {
  const value = parseJson(written);
  if (isFields(value)) return written;
  // Encoded twice.
  if (typeof value === 'string') return mendArguments(value);
  const unwrapped = escapeControls((FENCED.exec(written.trim())?.[1] ?? written).trim());
  return isFields(parseJson(unwrapped)) ? unwrapped : sentAgain(unwrapped);
}

/** Several objects in a row are one if all say the same; a `{}` sent as a placeholder says nothing. */
function sentAgain(json: string): string | undefined {
  const readings = new Map<string, string>();
  for (let at = 0; at < json.length;) {
    const end = new JsonExtent().read(json, at);
    const object = json.slice(at, end).trim();
    if (end < 0 || !isFields(parseJson(object))) return undefined;
    readings.set(fingerprint(object), object);
    at = end;
  }
  if (readings.size > 1) readings.delete(fingerprint('{}'));
  return readings.size === 1 ? [...readings.values()][0] : undefined;
}

/** The same for two argument objects that differ only in spacing, order of keys, or `3` against `"3"`. */
export function fingerprint(object: string): string {
  const values = fieldsOf(parseJson(object));
  const members = [...jsonMembers(object)].map(([key, json]) => {
    const value = values[key];
    return JSON.stringify([key, typeof value === 'string' ? value.trim() : json.replace(/\s/g, '')]);
  });
  return members.sort().join();
}
