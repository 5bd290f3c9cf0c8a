import { type ModelSettings, SERVER_CONTROLS, type ServerControl } from '#config';
import { fieldsOf, GatewayError, isFields, type RequestBody } from '#core';

const MEDIA_FIELD = /^(?:image|video|audio|file|input_audio|input_video)(?:_url)?$/;
const MEDIA_HOLDERS = ['messages', 'input', 'query', 'documents'];

/** The error for a field that would give the caller power over the server, unless the model's settings allow it. */
export function forbiddenControl(
  body: RequestBody,
  { allow_fields: allowed }: ModelSettings,
): GatewayError | undefined {
  for (const control of SERVER_CONTROLS) {
    const param = allowed.includes(control) ? undefined : pathOf(control, body);
    if (!param) continue;
    const problem = control === 'media_urls' ? 'must be a data: URL' : 'controls the server, and is not allowed';
    const message = `'${param}' ${problem}. The operator can allow it with allow_fields: [${control}].`;
    return new GatewayError(400, message, { code: 'field_not_allowed', param });
  }
  return undefined;
}

function pathOf(control: ServerControl, body: RequestBody): string | undefined {
  if (control === 'media_urls') {
    for (const holder of MEDIA_HOLDERS) {
      const path = linkedMedia(body[holder]);
      if (path !== undefined) return holder + path;
    }
    return undefined;
  }
  if (body[control] != null) return control;
  const isVariable = control === 'chat_template' && fieldsOf(body['chat_template_kwargs'])[control] != null;
  return isVariable ? `chat_template_kwargs.${control}` : undefined;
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
