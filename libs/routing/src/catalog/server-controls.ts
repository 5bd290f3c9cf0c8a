import { fieldsOf, GatewayError, isFields, type RequestBody } from '#engine/protocol';

const MEDIA = ['image', 'video', 'audio', 'file', 'input_audio', 'input_video'];
const MEDIA_FIELDS = new Set([...MEDIA, ...MEDIA.map((kind) => `${kind}_url`)]);
const MEDIA_HOLDERS = 'messages input query queries documents items text_1 text_2 data_1 data_2'.split(' ');
/** These fields are media themselves: a voice to copy, and the input of a pooling plugin. */
const TOP_LEVEL_MEDIA = ['ref_audio', 'data'];

/** A request field that gives a caller power over the server. */
export interface Control {
  name: string;
  /** Returns the path at which the body has it, if it does. */
  findIn: (body: RequestBody, fields: readonly Field[]) => string | undefined;
}

type Field = [foldedName: string, value: unknown];

/** `name` is a field or a path with dots, or `media_urls`. */
export function controlNamed(name: string): Control {
  if (name === 'media_urls') return { name, findIn: linkIn };
  const paths = name === 'chat_template' ? [name, 'chat_template_kwargs.chat_template'] : [name];
  const tests = paths.map((path) => ({ path, isSet: testFor(path) }));
  return { name, findIn: (_, fields) => tests.find(({ isSet }) => fields.some(isSet))?.path };
}

/** The error for the first of these controls that the body has, if it has one. */
export function forbiddenControl(body: RequestBody, forbidden: readonly Control[]): GatewayError | undefined {
  const fields = Object.keys(body).map((key): Field => [folded(key), body[key]]);
  for (const { name: control, findIn } of forbidden) {
    const param = findIn(body, fields);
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

function testFor(path: string): (field: Field) => boolean {
  const [outermost = '', ...inner] = path.split('.');
  const wanted = folded(outermost);
  return ([name, value]) => name === wanted && inner.reduce((outer, key) => fieldsOf(outer)[key], value) != null;
}

function linkIn(body: RequestBody): string | undefined {
  for (const holder of MEDIA_HOLDERS) {
    const path = linkedMedia(body[holder]);
    if (path !== undefined) return holder + path;
  }
  return TOP_LEVEL_MEDIA.find((field) => isLink(body[field], false));
}

/** The path to media that the server would have to fetch, in a list of parts or in any `content` below it. */
function linkedMedia(value: unknown): string | undefined {
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length; at++) {
      const path = linkedMedia(value[at]);
      if (path !== undefined) return `[${at}]${path}`;
    }
  } else if (isFields(value)) {
    for (const key in value) {
      if (MEDIA_FIELDS.has(key) && isLink(value[key], key.endsWith('_url'))) return `.${key}`;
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
