import type { ChatBody, Family, RequestRule, TransportName } from '#core';
import { historyRules } from '#families';
import { GENERAL_RULES } from '../prepare/general-rules.js';
import type { Deployment } from './deployment.js';
import { PromptOpens } from './prompt-opens.js';

/** A 404 may have been a server that was still starting, so the raw route gets another chance. */
const RAW_REFUSAL_MS = 10 * 60_000;

/** A model as one deployment serves it: what the config says of it, and what has been learnt since. */
export class ServedModel {
  readonly family: Family;
  /** Every rule that a conversation passes through on its way there. */
  readonly rules: readonly RequestRule<ChatBody>[];
  readonly promptOpens: PromptOpens;
  /** It has sent a reasoning field, so its content is never the inside of a block. */
  splitsReasoning = false;
  private rawRefusedAt = -Infinity;

  constructor(
    readonly deployment: Deployment,
    readonly name: string,
  ) {
    const { model, families, adapter } = deployment.context;
    const family = families.get(families.nameFor(model, name), name);
    // An operator who says that the prompt opens a block knows more than the family does.
    const lacksMarkers = model.prompt_opens_reasoning === true && !family.markers && !family.harmony;
    this.family = lacksMarkers ? { ...family, markers: families.get('generic').markers, thinking: 'always' } : family;
    this.rules = [...GENERAL_RULES, ...historyRules(this.family), ...(adapter.rules ?? [])];
    this.promptOpens = new PromptOpens(this);
  }

  /** The transport for a request that needs nothing special. */
  get transport(): TransportName {
    const { settings, context, adapter } = this.deployment;
    const chosen = settings.transport ?? adapter.defaultTransport?.(this.family) ?? 'chat';
    if (chosen !== 'raw') return chosen;
    const isOff = context.model.mode === 'observe' || performance.now() - this.rawRefusedAt < RAW_REFUSAL_MS;
    return isOff || !this.family.harmony ? 'chat' : 'raw';
  }

  noteRawRefused(): void {
    this.rawRefusedAt = performance.now();
    this.noteChatInstead('refused');
  }

  noteChatInstead(cause: 'refused' | 'response_format' | 'images' | 'n' | 'logprobs'): void {
    const { deployment } = this;
    if (!deployment.isFirstMention(`raw ${cause}`)) return;
    deployment.context.logger.info('using the chat transport in place of raw', { ...deployment.labels, cause });
  }
}
