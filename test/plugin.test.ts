import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { chat, MANNERS } from './support/chat.js';
import { setUp } from './support/gateway.js';

const acme = {
  server: 'openai' as const,
  settings: { plugins: [resolve('config/plugins/acme.mjs')] },
  deployment: { adapter: 'acme' },
};

test.each(MANNERS)("the example plugin's rule and stage run, and are counted: $manner", async ({ stream }) => {
  const { openai, gateway, simulator } = await setUp({
    ...acme,
    models: { qwen3: { content: 'Cut sho', finish: 'max_tokens' } },
  });
  const reply = await chat(openai, { model: 'qwen3', reasoning_effort: 'none', stream });

  expect(simulator.requests[0]?.body).toMatchObject({ think: false });
  expect(reply).toMatchObject({ content: 'Cut sho', finish: 'length', findings: ['finish_reason_wrong repaired'] });
  expect(await gateway.metric('telltale_request_fixes_total', { rule: 'acme_thinking_switch' })).toBe(1);
  expect(await gateway.metric('telltale_findings_total', { adapter: 'acme', kind: 'finish_reason_wrong' })).toBe(1);
});

test("the example plugin's reading of an error decides whether it is retried", async () => {
  const full = { error: { status: 400, body: { error: { message: 'Full.', type: 'queue_full' } } } };
  const { openai } = await setUp({ ...acme, models: { qwen3: [full, { content: 'Hi.' }] } });
  expect(await chat(openai, { model: 'qwen3' })).toMatchObject({ content: 'Hi.' });
});
