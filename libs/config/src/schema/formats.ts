import { isISO8601, isPort } from 'class-validator';
import { baseUrlFault, fieldsOf, httpUrlFault, normalBaseUrl, textOf } from '#core';
import { map, text, textThat } from './kinds.js';
import type { Kind } from './setting.js';

/** Text that is right unless `faultOf` says what is wrong with it. */
function checked(expected: string, faultOf: (text: string) => string | undefined, more: Partial<Kind> = {}): Kind {
  const explain = (value: unknown): string | undefined => (textOf(value) ? faultOf(textOf(value)) : undefined);
  return textThat(expected, (value) => value !== '' && !faultOf(value), { explain, ...more });
}

export const modelName = checked('a name', (name) => {
  if (!text.accepts(name)) return 'expected a name on one line.';
  return name.indexOf('*') === name.lastIndexOf('*') ? undefined : 'a name may hold only one *.';
});

export const secret: Kind = { ...text, expected: 'a secret', secret: true };

const headerText = checked(
  'text',
  (value) => (/^[\t -~]*$/.test(value) ? undefined : 'it cannot be sent in a header: expected one line of ASCII.'),
  { secret: true },
);

export const apiKey: Kind = { ...headerText, expected: 'a key' };

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const FRAMING_HEADER = /^(connection|content-length|expect|keep-alive|transfer-encoding|upgrade)$/i;

function headerNameFault(value: unknown): string | undefined {
  const names = Object.keys(fieldsOf(value));
  const framing = names.find((name) => FRAMING_HEADER.test(name));
  if (framing) return `${framing} is the gateway's to set; remove it.`;
  return names.every((name) => HEADER_NAME.test(name)) ? undefined : 'expected header names such as X-Team.';
}

const headerMap = map(headerText);
export const headers: Kind = {
  ...headerMap,
  accepts: (value) => headerMap.accepts(value) && !headerNameFault(value),
  explain: headerNameFault,
};

export const baseUrl = checked('a URL', baseUrlFault, {
  secret: true,
  read: ({ text: typed }) => (baseUrlFault(typed.trim()) ? typed.trim() : normalBaseUrl(typed)),
});

export const tracesUrl = checked('a URL', (value) => httpUrlFault(value, 'http://collector:4318/v1/traces'), {
  secret: true,
});

export const redisUrl = textThat(
  'a URL such as redis://host:6379/0, with any special characters of its password percent-encoded',
  (value) => /^rediss?:\/\/[^/?#]*(\/\d*)?(\?[^#@]*)?$/.test(value) && URL.canParse(value),
  { secret: true },
);

export const hostAndPort = textThat('host:port', (value) => isPort(/^[^\s/@,]+:(\d+)$/.exec(value)?.[1]));

export const origin = textThat(
  'an origin such as https://chat.example.com, or *',
  (value) => value === '*' || /^[a-z][\w+.-]*:\/\/[^\s/*,?#]+$/.test(value),
  { read: ({ text: typed }) => typed.trim().toLowerCase().replace(/\/$/, '') },
);

export const pattern = checked('a regular expression', (source) => {
  try {
    new RegExp(source, 'i');
    return undefined;
  } catch (error) {
    return `expected a regular expression: ${String(error).split(': ').at(-1)}.`;
  }
});

/** A key's budget period or lifetime: its count, and its unit. */
export const PERIOD = /^([1-9]\d{0,8})(s|m|h|d|w|mo)$/;

export const period = textThat('a number and one of s, m, h, d, w or mo, such as 30d', (value) => PERIOD.test(value));

export const moment = textThat(
  'a date or time such as 2030-01-31 or 2030-01-31T18:00:00Z',
  (value) => /^\d{4}-\d\d-\d\d/.test(value) && isISO8601(value, { strict: true }) && !Number.isNaN(Date.parse(value)),
);
