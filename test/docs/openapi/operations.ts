// What the route table and the validators cannot tell. The test sends each example, in this order.
import { CAPTURE_SHAPE } from '#replay';
import { RequestsQueryDto } from '../../../apps/gateway/src/records/index.js';
import {
  CHAT_SHAPE,
  COMPLETIONS_SHAPE,
  DETOKENIZE_SHAPE,
  EMBEDDINGS_SHAPE,
  IMAGES_SHAPE,
  MESSAGES_SHAPE,
  MODEL_SHAPE,
  RERANK_SHAPE,
  RESPONSES_SHAPE,
  SPEECH_SHAPE,
  TRANSCRIPT_SHAPE,
} from '../../../libs/apis/src/shapes.js';
import { HealthQueryDto } from '../../../apps/gateway/src/litellm/health.controller.js';
import { StateParameters } from '../../../apps/gateway/src/ui/ui.controller.js';
import * as admin from '../../../libs/auth/src/admin/dto.js';
import { AuditQueryDto } from '../../../libs/auth/src/audit.js';
import { UsageQueryDto } from '../../../libs/auth/src/usage/query.js';
import { messages } from '../../support/samples.js';
import { array, bodyOf, boolean, integer, nullable, object, queryOf, ref, schemaOf, string } from './schemas.js';

const model = 'qwen';
const key = 'sk-choose-your-own-secret';
const objects = array({ type: 'object' });
const textOrItems = { type: ['string', 'array', 'null'] };
const report = { telltale: ref('Report') };
const status = object({ status: string });
const response = object({ id: string, object: { const: 'response' }, status: string, output: objects }, report);
const choices = object({ id: string, model: string, choices: objects }, report);
const messagesFields = { system: textOrItems, tools: nullable(objects), thinking: nullable({ type: 'object' }) };
const namedKey = bodyOf(admin.KeyDto);
const namedTeam = bodyOf(admin.TeamDto);
const team = { team_id: 'search' };
const teamKeys = { keys: array(ref('Key')) };
const newKey = { allOf: [ref('Key'), object({ key: string })] };
const pageSize = { ...integer, minimum: 1, maximum: 100 };
const transcript = (summary) => ({
  summary,
  isForm: true,
  body: schemaOf(TRANSCRIPT_SHAPE, { file: { ...string, contentMediaType: 'application/octet-stream' } }),
  example: { model, file: 'The bytes of an audio file.' },
  reply: object({ text: string }, report),
  types: ['text/plain', 'text/event-stream'],
  streams: true,
});
const pooled = (summary, input) => ({
  summary,
  body: schemaOf(MODEL_SHAPE),
  example: { model, ...input },
  reply: object({ data: objects }, report),
});

export const OPERATIONS = {
  Inference: {
    'POST /v1/chat/completions': {
      summary: "OpenAI's Chat Completions",
      body: schemaOf(CHAT_SHAPE),
      example: { model, messages },
      reply: choices,
      streams: true,
    },
    'POST /v1/responses': {
      summary: "OpenAI's Responses",
      body: schemaOf(RESPONSES_SHAPE, {}, { input: textOrItems, tools: nullable(objects) }),
      example: { model, input: 'What is the capital of Norway?' },
      reply: response,
      streams: true,
    },
    'POST /v1/responses/compact': {
      summary: 'Have the model summarise a conversation, to be sent as input in its place',
      body: schemaOf(RESPONSES_SHAPE, {}, { input: textOrItems }),
      example: { model, input: messages },
      reply: object({ id: string, object: { const: 'response.compaction' }, output: objects }, report),
    },
    'POST /v1/responses/input_tokens': {
      summary: "Count a Responses request's tokens, or estimate them if the server has no tokenizer",
      body: schemaOf(RESPONSES_SHAPE, {}, { input: textOrItems, tools: nullable(objects) }),
      example: { model, input: messages },
      reply: object({ object: { const: 'response.input_tokens' }, input_tokens: integer }),
    },
    'POST /v1/messages': {
      summary: "Anthropic's Messages",
      body: schemaOf(MESSAGES_SHAPE, { max_tokens: { ...integer, minimum: 0 } }, messagesFields),
      example: { model, messages, max_tokens: 1024 },
      reply: object({ id: string, type: { const: 'message' }, content: objects }, report),
      streams: true,
    },
    'POST /v1/messages/count_tokens': {
      summary: "Count a Messages request's tokens, or estimate them if the server has no tokenizer",
      body: schemaOf(MESSAGES_SHAPE, {}, messagesFields),
      example: { model, messages },
      reply: object({ input_tokens: integer }),
    },
    'POST /v1/completions': {
      summary: "OpenAI's Completions",
      body: schemaOf(COMPLETIONS_SHAPE),
      example: { model, prompt: 'The capital of Norway is' },
      reply: choices,
      streams: true,
    },
    'POST /v1/embeddings': {
      summary: "OpenAI's Embeddings",
      body: schemaOf(EMBEDDINGS_SHAPE),
      example: { model, input: 'Oslo' },
      reply: object({ model: string, data: objects }, report),
    },
    'POST /v1/rerank': {
      summary: 'Rank documents for a query',
      aliases: ['/v2/rerank'],
      body: schemaOf(RERANK_SHAPE),
      example: { model, query: 'Norway', documents: ['Oslo', 'Lima'] },
      reply: object({ model: string }, { results: objects, ...report }),
    },
    'POST /v1/audio/transcriptions': transcript("OpenAI's Transcriptions"),
    'POST /v1/audio/translations': transcript("OpenAI's Translations"),
    'POST /v1/audio/speech': {
      summary: "OpenAI's Speech, in the format that the request names",
      body: schemaOf(SPEECH_SHAPE),
      example: { model, input: 'Good morning.', voice: 'alloy' },
      types: ['audio/mpeg', 'audio/*', 'text/event-stream'],
    },
    'POST /v1/images/generations': {
      summary: "OpenAI's image generation",
      body: schemaOf(IMAGES_SHAPE),
      example: { model, prompt: 'A fjord at dawn' },
      reply: object({ data: objects }, report),
      streams: true,
    },
    'POST /v1/tokenize': {
      summary: "vLLM's tokenizer, for a prompt or messages",
      body: schemaOf(MODEL_SHAPE),
      example: { model, prompt: 'Oslo' },
      reply: object({ tokens: array() }, { count: integer, ...report }),
    },
    'POST /v1/detokenize': {
      summary: "vLLM's text for token ids",
      body: schemaOf(DETOKENIZE_SHAPE),
      example: { model, tokens: [79, 115] },
      reply: object({}, { prompt: string, ...report }),
    },
    'POST /v1/score': pooled("vLLM's scores for pairs of texts", { queries: 'Norway', documents: ['Oslo'] }),
    'POST /v1/classify': pooled("vLLM's classification", { input: 'A fine day.' }),
    'POST /v1/pooling': pooled("vLLM's output of a pooling model", { input: 'Oslo' }),
  },

  'Stored responses': {
    'GET /v1/responses': {
      summary: 'Refuse a WebSocket, so that the client uses HTTP',
      status: 426,
      reply: ref('Error'),
    },
    'GET /v1/responses/{id}': { summary: 'Read a response that this key made', reply: response },
    'GET /v1/responses/{id}/input_items': {
      summary: "List a response's input",
      query: { order: { enum: ['asc', 'desc'], default: 'desc' }, limit: { ...pageSize, default: 20 }, after: string },
      reply: object({ data: objects, first_id: nullable(string), last_id: nullable(string), has_more: boolean }),
    },
    'DELETE /v1/responses/{id}': { summary: 'Delete a response', reply: object({ id: string, deleted: boolean }) },
  },

  Models: {
    'GET /v1/models': {
      summary: 'List the models that this key may use',
      reply: object({ data: array(ref('Model')) }),
    },
    'GET /v1/models/{model}': { summary: 'Read one model, whose name may hold slashes', reply: ref('Model') },
    'GET /v1/model/info': { summary: "List deployments, in LiteLLM's shape", reply: object({ data: objects }) },
    'GET /model_group/info': { summary: "List models, in LiteLLM's shape", reply: object({ data: objects }) },
  },

  Keys: {
    'POST /key/generate': {
      summary: 'Make a key, whose secret is shown only this once',
      body: bodyOf(admin.GenerateKeyDto),
      example: { key, key_alias: 'app', models: [model], rpm_limit: 100, duration: '30d' },
      reply: newKey,
    },
    'POST /key/import': {
      summary: 'Store an existing key by the SHA-256 hash of its secret',
      body: bodyOf(admin.ImportKeyDto),
      example: { token: '5e'.repeat(32), key_alias: 'from-litellm', models: [model] },
      reply: ref('Key'),
    },
    'POST /key/update': {
      summary: "Change a key's settings; null clears one",
      body: bodyOf(admin.UpdateKeyDto),
      example: { key, token_budget: 1_000_000, rpm_limit: null },
      reply: ref('Key'),
    },
    'POST /key/block': { summary: 'Block a key', body: namedKey, example: { key }, reply: ref('Key') },
    'POST /key/unblock': { summary: 'Unblock a key', body: namedKey, example: { key }, reply: ref('Key') },
    'POST /key/regenerate': {
      summary: "Replace a key's secret, and keep its settings and spend",
      body: bodyOf(admin.RegenerateKeyDto),
      example: { key, new_key: `${key}-2` },
      reply: newKey,
    },
    'POST /key/{key}/regenerate': {
      summary: 'The same, for the key that the path names',
      body: bodyOf(admin.RegenerateKeyInPathDto, 'key'),
      example: { duration: '30d' },
      reply: newKey,
    },
    'GET /key/info': {
      summary: "Read this key's record, or with the master key any other's",
      query: queryOf(admin.KeyInfoQueryDto),
      reply: object({ key: string, info: ref('Key') }),
    },
    'GET /key/list': {
      summary: 'List keys, as tokens or in full',
      query: queryOf(admin.KeyListQueryDto),
      reply: object({
        keys: array({ oneOf: [string, ref('Key')] }),
        total_count: integer,
        current_page: integer,
        total_pages: integer,
      }),
    },
    'POST /key/delete': {
      summary: 'Delete keys, but none unless all are found',
      body: bodyOf(admin.DeleteKeysDto),
      example: { key_aliases: ['app'] },
      reply: object({ deleted_keys: array(string) }),
    },
  },

  Teams: {
    'POST /team/new': {
      summary: 'Make a team, whose keys share its limits',
      body: bodyOf(admin.NewTeamDto),
      example: { ...team, token_budget: 50_000_000, budget_duration: '1mo' },
      reply: ref('Team'),
    },
    'POST /team/update': {
      summary: "Change a team's settings; null clears one",
      body: bodyOf(admin.UpdateTeamDto),
      example: { ...team, rpm_limit: 600 },
      reply: object({ team_id: string, data: ref('Team') }),
    },
    'POST /team/block': { summary: "Block all of a team's keys", body: namedTeam, example: team, reply: ref('Team') },
    'POST /team/unblock': { summary: 'Unblock a team', body: namedTeam, example: team, reply: ref('Team') },
    'GET /team/info': {
      summary: 'Read a team and its keys',
      query: queryOf(admin.TeamDto),
      reply: object({ team_id: string, team_info: ref('Team'), ...teamKeys }),
    },
    'GET /team/list': {
      summary: 'List teams, with their keys',
      reply: array({ allOf: [ref('Team'), object(teamKeys)] }),
    },
    'POST /team/delete': {
      summary: 'Delete teams and their generated keys, but none unless all are found',
      body: bodyOf(admin.DeleteTeamsDto),
      example: { team_ids: [team.team_id] },
      reply: object({ deleted_teams: array(string) }),
    },
  },

  Usage: {
    'GET /v1/usage': {
      summary: "Sum the caller's usage, or for an admin or viewer everyone's",
      aliases: ['/ui/usage'],
      query: queryOf(UsageQueryDto),
      reply: object({ data: array(ref('Usage')) }),
      types: ['text/csv'],
    },
  },

  People: {
    'GET /v1/whoami': {
      summary: 'Say who the caller is, and what they may read',
      reply: object({
        key: string,
        user: nullable(string),
        team: nullable(string),
        role: { enum: ['admin', 'viewer', null] },
        may: object({ read_all: boolean, read_audit: boolean, read_captures: boolean }),
      }),
    },
    'GET /audit': {
      summary: 'List changes to keys and teams, and reads of captures, the newest first',
      query: queryOf(AuditQueryDto),
      reply: object({
        data: array(
          object({
            id: string,
            time: string,
            actor: string,
            actor_id: string,
            action: string,
            target: string,
            target_id: string,
            changes: { type: 'object' },
          }),
        ),
        next_cursor: nullable(string),
      }),
    },
  },

  Requests: {
    'GET /v1/requests': {
      summary: "List the caller's records, or for an admin or viewer everyone's, the newest first",
      query: queryOf(RequestsQueryDto),
      reply: object({
        data: array(ref('Request')),
        has_more: boolean,
        next_cursor: nullable(string),
        complete: boolean,
        kept_since: { type: 'object', additionalProperties: string },
      }),
    },
    'GET /v1/requests/{id}': {
      summary: "Read a request's record, by our id or the client's",
      reply: {
        allOf: [
          ref('Request'),
          object({ captured: nullable(boolean), cures: { type: 'object', additionalProperties: string } }),
        ],
      },
    },
    'GET /requests/{id}/capture': {
      summary: 'Read its capture, as `telltale replay` takes it',
      reply: CAPTURE_SHAPE.schema,
    },
    'GET /requests/{id}/report': {
      summary: 'Make a bug report from its capture, with every word masked',
      reply: object({ verdict: string, server: string, curl: string, capture: CAPTURE_SHAPE.schema }),
    },
    'DELETE /requests/{id}/capture': { summary: 'Delete its capture', reply: object({ id: string, deleted: boolean }) },
  },

  Operation: {
    'GET /healthz': { summary: 'Whether the process is alive', reply: status },
    'GET /readyz': { summary: 'Whether it takes requests', reply: status, drains: true },
    'GET /metrics': { summary: "Prometheus's metrics", types: ['text/plain'] },
    'GET /health': {
      summary: "Ask each server's health route, and answer in LiteLLM's shape",
      query: queryOf(HealthQueryDto),
      reply: object({
        healthy_endpoints: objects,
        unhealthy_endpoints: objects,
        healthy_count: integer,
        unhealthy_count: integer,
      }),
    },
    'GET /health/liveliness': { summary: "LiteLLM's liveness", aliases: ['/health/liveness'], reply: string },
    'GET /health/readiness': { summary: "LiteLLM's readiness", reply: status, drains: true },
    'GET /ui': { summary: 'The status page', types: ['text/html'] },
    'GET /ui/{file}': { summary: "The page's own files", types: ['text/css', 'text/javascript', 'text/html'] },
    'GET /ui/teams': {
      summary: 'The aliases of the teams that the caller may see, by id',
      reply: { type: 'object', additionalProperties: string },
    },
    'GET /ui/state': {
      summary: 'What the page shows, for all replicas if there is Redis',
      query: queryOf(StateParameters),
      reply: object({
        replica: string,
        version: string,
        replicas: objects,
        buckets: objects,
        models: objects,
        deployments: objects,
        findings: objects,
      }),
    },
  },
};
