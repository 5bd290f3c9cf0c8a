import { fieldsOf, GatewayError, isFields, type RequestBody } from '#core';

const MEDIA_FIELD = /^(?:image|video|audio|file|input_audio|input_video)(?:_url)?$/;
const MEDIA_HOLDERS = ['messages', 'input', 'query', 'documents'];

/** The error for a field that would give the caller power over the server, if the body has one. */
export function forbiddenControl(body: RequestBody, forbidden: readonly string[]): GatewayError | undefined {
  const fields = Object.entries(body).map(([key, value]): [string, unknown] => [folded(key), value]);
  for (const control of forbidden) {
    const param = control === 'media_urls' ? linkIn(body) : pathOf(control, fields);
    if (!param) continue;
    const problem = control === 'media_urls' ? 'must be a data: URL' : 'controls the server, and is not allowed';
    const message = `'${param}' ${problem}. The operator can allow it with allow_fields: [${control}].`;
    return new GatewayError(400, message, { code: 'field_not_allowed', param });
  }
  return undefined;
}

/** Servers written in Go take a field's name in any letter case, and the long s for an s. */
function folded(name: string): string {
  return name.toUpperCase().toLowerCase();
}

function pathOf(control: string, fields: [name: string, value: unknown][]): string | undefined {
  const paths = control === 'chat_template' ? [control, `chat_template_kwargs.${control}`] : [control];
  return paths.find((path) => {
    const [field = '', ...members] = path.split('.');
    const wanted = folded(field);
    const isSet = (value: unknown): boolean => members.reduce((outer, key) => fieldsOf(outer)[key], value) != null;
    return fields.some(([name, value]) => name === wanted && isSet(value));
  });
}

function linkIn(body: RequestBody): string | undefined {
  for (const holder of MEDIA_HOLDERS) {
    const path = linkedMedia(body[holder]);
    if (path !== undefined) return holder + path;
  }
  return undefined;
}

/** The path to media that the server would have to fetch, in a list of parts or in any `content` below it. */
function linkedMedia(value: unknown): string | undefined {
  if (Array.isArray(value)) {
    for (const [at, item] of value.entries()) {
      const path = typeof item === 'object' ? linkedMedia(item) : undefined;
      if (path !== undefined) return `[${at}]${path}`;
    }
  } else if (isFields(value)) {
    for (const key in value) {
      if (MEDIA_FIELD.test(key) && isLink(value[key], key.endsWith('_url'))) return `.${key}`;
    }
    const path = linkedMedia(value['content']);
    if (path !== undefined) return `.content${path}`;
  }
  return undefined;
}

/** Where bare base64 is in order too, only what has a scheme is a link. */
function isLink(media: unknown, mustBeUrl: boolean): boolean {
  if (typeof media === 'string') {
    return !/^data:/i.test(media) && (mustBeUrl || /^\s*[a-z][\w+.-]{0,20}:\//i.test(media));
  }
  if (Array.isArray(media)) return media.some((item) => isLink(item, mustBeUrl));
  if (!isFields(media)) return false;
  return isLink(media['url'] ?? media['file_url'], true) || isLink(media['data'] ?? media['file_data'], false);
}
