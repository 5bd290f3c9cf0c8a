// Keys as LiteLLM shows them, where what is not set is `null`.
import type { Fields } from '#core';
import type { Policy, Standing, StoredKey, ModelUsage } from '#store';
import { periodEnd } from '../durations.js';
import type { FileKey } from '../keyring.js';
import { tidy } from '../limits.js';

/** A stored key, or a file's key in the same form. */
export type AnyKey = Policy & Partial<StoredKey> & { id: string; inFile?: true };

export function fromFile({ account, name, policy }: FileKey): AnyKey {
  return { ...policy, id: account, alias: name, inFile: true };
}

export function settingsView(key: AnyKey): Fields {
  return {
    token: key.id,
    token_id: key.id,
    key_name: key.hint ?? null,
    key_alias: key.alias ?? null,
    models: key.models,
    blocked: key.blocked,
    expires: timeView(key.expiresAt),
    rpm_limit: key.rpm ?? null,
    tpm_limit: key.tpm ?? null,
    max_parallel_requests: key.maxParallel ?? null,
    max_budget: key.maxBudget ?? null,
    token_budget: key.tokenBudget ?? null,
    budget_duration: key.budgetDuration ?? null,
    user_id: key.userId ?? null,
    team_id: key.teamId ?? null,
    tags: key.tags ?? [],
    metadata: key.metadata ?? {},
    created_at: timeView(key.createdAt),
  };
}

export function usageView({ budgetDuration }: Policy, standing: Standing | undefined, usage: ModelUsage[]): Fields {
  const renewsAt = budgetDuration ? standing?.budgetEndsAt || periodEnd(budgetDuration, Date.now()) : undefined;
  return {
    spend: tidy(standing?.budgetSpend ?? 0),
    tokens_used: standing?.budgetTokens ?? 0,
    budget_reset_at: timeView(renewsAt),
    usage: usage.map(({ model, requests, promptTokens, completionTokens, cost }) => ({
      model,
      requests,
      prompt_tokens: promptTokens,
      completion_tokens: completionTokens,
      spend: tidy(cost),
    })),
  };
}

function timeView(time: number | undefined): string | null {
  return time === undefined ? null : new Date(time).toISOString();
}
