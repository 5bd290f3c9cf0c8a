// An example plugin, for a made-up server. It imports nothing, so it works wherever it is copied to.

/** @import { Adapter, ChatBody, Plugin, RequestRule, StageFactory } from 'telltale-gateway/plugin' */

/**
 * Acme ignores template variables, and has a thinking switch of its own.
 * @type {RequestRule<ChatBody>}
 */
const thinkingSwitch = {
  name: 'acme_thinking_switch',
  apply: (body, { thinking }) => (thinking === undefined ? body : { ...body, think: thinking }),
};

/**
 * Acme labels a reply that the token limit cut `max_tokens`, where clients look for `length`.
 * @type {StageFactory}
 */
const finishLabel = (next, context) => ({
  push: (event) => next.push(event),
  end(ending) {
    if (ending.reason !== 'max_tokens') return next.end(ending);
    context.report({ kind: 'finish_reason_wrong', action: 'repaired' });
    next.end({ ...ending, reason: 'length' });
  },
});

/** @type {Adapter} */
const acme = {
  name: 'acme',
  rules: [thinkingSwitch],
  stages: [finishLabel],
  recognises: (listed) => listed.owned_by === 'acme',
  // A full queue is a 400, which would never be tried elsewhere.
  readError: (error) => (error.type === 'queue_full' ? { ...error, status: 429 } : error),
  cures: { finish_reason_wrong: 'Start Acme with --openai-labels.' },
};

/** @type {Plugin} */
export default { apiVersion: 1, adapters: [acme] };
