// `telltale-gateway/plugin`: all that a plugin needs, and all that the built-in adapters use.
export type {
  Adapter,
  RequestRule,
  RewriteRule,
  // This name matches the adapter's member `concessions`.
  RewriteRule as Concession,
  RuleContext,
  Server,
  StageContext,
  StageFactory,
} from './adapter.js';
export { type BackendError, GatewayError, invalidRequest } from './errors.js';
export type { CallEvent, Ending, ExtraEvent, ReplyEvent, Stage, TextEvent, ToolCall, Usage } from './events.js';
export type { CallForm, Family, FamilyDefinition, MarkerPair } from './family.js';
export { contains, type Fields, fieldsOf, isFields, listOf, omit, overlay, textOf } from './fields.js';
export type { Finding, FindingAction, FindingKind } from './findings.js';
export * from './plugin-module.js';
export { isTextOnly, messageReasoning, messageText, offersTools, tokenLimit } from './request.js';
export type { BackendRoute, ChatBody, ChatMessage, ChatTool, RequestBody, TransportName } from './request.js';
export { allowFields, dropFields, eachMessage, optional, renameField } from './rules.js';
export { withAnswerSchema, withDefinitionsInlined } from './schemas.js';
export { withChoiceAsWord, withStrictChoice } from './tool-choice.js';
