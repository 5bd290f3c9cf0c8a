import { MIMEType } from 'node:util';
import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import type { ParsedBody } from '#apis';
import { GatewayError, type Upload } from '#engine/protocol';
import { readBody } from './read-body.js';

/** A form is parsed in one step, so a form with very many parts would stall every other request. */
const MAX_PARTS = 256;

/** Reads a `multipart/form-data` body. A repeated field becomes a list. */
async function readForm(request: FastifyRequest): Promise<ParsedBody> {
  const bytes = await readBody(request);
  const form = await parseForm(bytes, request.headers['content-type'] ?? '').catch((error: unknown) => {
    throw error instanceof GatewayError ? error : malformed('must be multipart/form-data, with the audio in `file`');
  });
  const texts = new Map<string, string[]>();
  const uploads: Upload[] = [];
  for (const [field, value] of form) {
    if (typeof value === 'string') texts.set(field, [...(texts.get(field) ?? []), value]);
    else uploads.push({ field, file: value });
  }
  const fields = [...texts].map(([field, values]) => [field, values.length === 1 ? values[0] : values] as const);
  return { fields: Object.fromEntries(fields), uploads };
}

async function parseForm(bytes: Buffer, contentType: string): Promise<FormData> {
  const boundary = `\r\n--${new MIMEType(contentType).params.get('boundary')}`;
  for (let parts = 0, at = bytes.indexOf(boundary); at >= 0; at = bytes.indexOf(boundary, at + 1)) {
    if (++parts > MAX_PARTS) throw malformed(`has more than the limit of ${MAX_PARTS} parts`);
  }
  if (!/^multipart\//i.test(contentType)) throw new TypeError('The body is not multipart.');
  return new Response(bytes as Buffer<ArrayBuffer>, { headers: { 'content-type': contentType } }).formData();
}

function malformed(problem: string): GatewayError {
  return new GatewayError(400, `The request body ${problem}.`, { code: 'invalid_request' });
}

/** The body, as the fields and files of a form. */
export const FormBody = createParamDecorator((_: unknown, context: ExecutionContext) =>
  readForm(context.getArgByIndex(0)),
);
