import { API_NAMES, BACKEND_ROUTES, shape } from '#engine/protocol';
import { CAPTURE_VERSION } from '#engine/capture';

const { anyObject, array, between, boolean, integer, nonEmpty, object, oneOf, optional, string } = shape;

const TRANSCRIPT = array(object({ kind: string, text: string, name: optional(string) }));

const ATTEMPT = object({
  number: integer,
  // The rest of the setup is validated later, as a config.
  setup: object({ served: string, adapter: string, family: object({ name: string }), extra_body: anyObject }),
  route: oneOf(BACKEND_ROUTES),
  reply: string,
  cut: boolean,
  broken: boolean,
  said: TRANSCRIPT,
  findings: array(object({ kind: string, action: string, function: optional(string) })),
  request: optional(anyObject),
  status: optional(between(200, 599)),
  server_version: optional(string),
});

export const CAPTURE_SHAPE = object({
  telltale_capture: between(CAPTURE_VERSION, CAPTURE_VERSION),
  id: string,
  api: oneOf(API_NAMES),
  attempts: nonEmpty(array(ATTEMPT)),
  request: optional(anyObject),
  thinking: optional(boolean),
  delivered: optional(TRANSCRIPT),
});
