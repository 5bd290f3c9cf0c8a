// What can be set on a key or a team, by LiteLLM's names. `null` clears a setting.
import { PERIOD } from '#config';
import type { Fields } from '#core';
import type { Changes, StoredKey } from '#store';
import { timeAfter } from '../durations.js';
import {
  amount,
  asksNothing,
  described,
  duration,
  flag,
  integer,
  type Reader,
  refuseOthers,
  smallObject,
  text,
  texts,
  unsupported,
  whole,
} from './input.js';

type Settings = Changes<StoredKey>;

/** LiteLLM reads these restrictions from metadata too. */
const RESTRICTION =
  /^(allowed_|enforced_)|^(guardrails|policies|permissions)$|_limit$|_budget$|^max_parallel_requests$/;

/** A team's own `models` hold for its keys in any case. */
const EVERY_MODEL = ['all-proxy-models', 'all-team-models'];

const models = described(texts.schema, (value, param) =>
  texts(value, param).map((name) => (EVERY_MODEL.includes(name) ? '*' : name)),
);

const expiry = described({ ...duration.schema, pattern: `${PERIOD.source}|^-1$` }, (value, param) =>
  value === '-1' ? undefined : timeAfter(duration(value, param), Date.now()),
);

const metadata = described(smallObject.schema, (value, param): Settings => {
  if (value === null) return { metadata: undefined };
  const fields = smallObject(value, param);
  const restriction = Object.keys(fields).find((name) => RESTRICTION.test(name) && !asksNothing(fields[name]));
  if (restriction) throw unsupported(`${param}.${restriction}`);
  // This is where LiteLLM keeps it.
  const { disable_fallbacks: disables } = fields;
  return {
    metadata: fields,
    ...(disables != null && { disableFallbacks: flag(disables, `${param}.disable_fallbacks`) }),
  };
});

function setting<Field extends keyof Settings>(
  field: Field,
  read: Reader<Settings[Field]>,
  cleared?: Settings[Field],
): Reader<Settings> {
  return described(read.schema, (value, param) => ({ [field]: value === null ? cleared : read(value, param) }));
}

const SHARED = {
  models: setting('models', models, []),
  duration: setting('expiresAt', expiry),
  blocked: setting('blocked', flag, false),
  rpm_limit: setting('rpm', whole),
  tpm_limit: setting('tpm', whole),
  max_parallel_requests: setting('maxParallel', whole),
  max_budget: setting('maxBudget', amount),
  token_budget: setting('tokenBudget', whole),
  budget_duration: setting('budgetDuration', duration),
  priority: setting('priority', integer),
  disable_fallbacks: setting('disableFallbacks', flag),
  tags: setting('tags', texts),
  metadata,
};

export const TEAM_SETTINGS = { team_alias: setting('alias', text), ...SHARED };

export const KEY_SETTINGS = {
  key_alias: setting('alias', text),
  user_id: setting('userId', text),
  team_id: setting('teamId', text),
  ...SHARED,
};

export function readSettings(known: Record<string, Reader<Settings>>, fields: Fields): Settings {
  refuseOthers(fields, Object.keys(known));
  const changes: Settings = {};
  for (const [param, read] of Object.entries(known))
    if (param in fields) Object.assign(changes, read(fields[param], param));
  return changes;
}
