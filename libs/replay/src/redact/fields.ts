import { STATUS_CODES } from 'node:http';
import { isFields, readJson, writeJson } from '#engine/protocol';
import type { Mask } from './mask.js';
import { DATA, isProtocol, LABELS, MEASURE, NAMED_SCHEMAS } from './protocol.js';

/** One grey pixel. */
const PICTURE =
  'data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==';

/** Masks the JSON of a request or a reply, and keeps the protocol's own fields. */
export class FieldMask {
  constructor(
    private readonly mask: Mask,
    /** The model's name, which a report needs. */
    private readonly served: string,
  ) {}

  /** `key` is the name of the field that holds it. */
  value(value: unknown, key = ''): unknown {
    if (key === 'code' && typeof value === 'number' && value in STATUS_CODES) return value;
    if (DATA.has(key)) return this.data(value);
    if (typeof value === 'string') return this.string(value, key);
    // Token ids, bytes and vectors can reveal the text. Zeros are kept, because they show a fault.
    if (Array.isArray(value)) return value.map((one) => (typeof one === 'number' ? one && 1 : this.value(one, key)));
    if (!isFields(value)) return typeof value === 'number' && MEASURE.test(key) ? value : this.data(value);
    const members = Object.entries(value).map(([name, member]) => {
      if (NAMED_SCHEMAS.has(key)) return [this.mask.text(name), this.value(member)];
      return isProtocol(name) ? [name, this.value(member, name)] : [this.mask.text(name), this.data(member)];
    });
    return Object.fromEntries(members);
  }

  private string(text: string, key: string): string {
    if (key === 'model') return this.served;
    if (LABELS.has(key) && isProtocol(text)) return text;
    if (key === 'url') return PICTURE;
    // A masked pattern would match no masked value, or be invalid and turn the schema's check off.
    if (key === 'pattern') return '.*';
    if (key !== '$ref') return this.mask.text(text);
    return text.replace(/[^/]+/g, (step) => (NAMED_SCHEMAS.has(step) ? step : this.mask.text(step)));
  }

  private data(value: unknown): unknown {
    if (typeof value === 'string') return this.mask.text(value);
    if (Array.isArray(value)) return value.map((one) => this.data(one));
    if (isFields(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, one]) => [this.mask.text(key), this.data(one)]));
    }
    if (value == null || typeof value === 'boolean') return value;
    // A number is masked like digits in text, so that a call's `3` still matches its schema's.
    const masked = this.mask.text(writeJson(value).replace(/e.*/, ''));
    return readJson(masked.replace(/^(-?)0+(?=\d)/, '$1'));
  }
}
