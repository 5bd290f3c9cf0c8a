// The bodies and queries of the key and team routes. Their fields have LiteLLM's names.
import { Allow, ArrayMaxSize, Equals, IsOptional, Matches, MaxLength } from 'class-validator';
import {
  amount,
  boolean,
  headerName,
  integer,
  type Kind,
  list,
  moment,
  oneOf,
  Passes,
  PERIOD,
  period,
  Required,
  Setting,
  shortText,
  signedInteger,
} from '#config';
import { type Fields, isFields } from '#engine/protocol';

const MAX_SECRET_CHARS = 256;
const MAX_ITEMS = 1000;
const MAX_METADATA_BYTES = 16_384;
const SECRET = /^sk-[!-~]{13,}$/;
const SHA_256 = /^[\da-fA-F]{64}$/;
const PERIOD_OR_NONE = new RegExp(`${PERIOD.source}|^(0[smhd])?$`);
const PERIOD_OR_NEVER = new RegExp(`${PERIOD.source}|^-1$`);

const names: Kind = {
  ...list(shortText),
  expected: `a list of at most ${MAX_ITEMS} strings`,
  schema: { type: 'array', maxItems: MAX_ITEMS, items: shortText.schema },
  rules: [ArrayMaxSize(MAX_ITEMS)],
};

const chosenSecret: Kind = {
  expected: `'sk-' and then 13 to ${MAX_SECRET_CHARS - 3} ASCII characters, with no spaces`,
  schema: { type: 'string', pattern: SECRET.source, maxLength: MAX_SECRET_CHARS },
  rules: [MaxLength(MAX_SECRET_CHARS), Matches(SECRET)],
};

const expiry: Kind = {
  expected: period.expected,
  schema: { type: 'string', pattern: PERIOD_OR_NEVER.source },
  rules: [Matches(PERIOD_OR_NEVER)],
};

const smallObject: Kind = {
  expected: `an object of at most ${MAX_METADATA_BYTES} bytes`,
  schema: { type: 'object' },
  rules: [Passes((value) => isFields(value) && Buffer.byteLength(JSON.stringify(value)) <= MAX_METADATA_BYTES)],
};

export function isModelLimits(value: unknown): value is Record<string, number> {
  if (!isFields(value) || Object.keys(value).length > MAX_ITEMS) return false;
  const isLimit = (size: unknown): boolean => Number.isSafeInteger(size) && Number(size) >= 0;
  return Object.entries(value).every(([model, size]) => /^\P{Cs}{1,256}$/u.test(model) && isLimit(size));
}

export const modelLimits: Kind = {
  expected: `an object with an integer, 0 or more, for each of at most ${MAX_ITEMS} model names`,
  schema: { type: 'object', maxProperties: MAX_ITEMS, additionalProperties: integer(0).schema },
  rules: [Passes(isModelLimits)],
};

const sha256: Kind = {
  expected: "the SHA-256 hash of the key's secret, as 64 hexadecimal digits",
  schema: { type: 'string', pattern: SHA_256.source },
  rules: [Matches(SHA_256)],
};

const gracePeriod: Kind = {
  expected: period.expected,
  schema: { type: 'string', pattern: PERIOD_OR_NONE.source },
  rules: [Matches(PERIOD_OR_NONE)],
};

/** The settings that keys and teams share. `null` clears a setting. */
class LimitsDto {
  @Setting(names) models?: string[] | null;
  @Setting(expiry) duration?: string | null;
  @Setting(boolean) blocked?: boolean | null;
  @Setting(integer(0)) rpm_limit?: number | null;
  @Setting(integer(0)) tpm_limit?: number | null;
  @Setting(modelLimits) model_rpm_limit?: Record<string, number> | null;
  @Setting(modelLimits) model_tpm_limit?: Record<string, number> | null;
  @Setting(integer(0)) max_parallel_requests?: number | null;
  @Setting(amount) max_budget?: number | null;
  @Setting(integer(0)) token_budget?: number | null;
  @Setting(period) budget_duration?: string | null;
  @Setting(signedInteger) priority?: number | null;
  @Setting(boolean) disable_fallbacks?: boolean | null;
  @Setting(boolean) allow_external?: boolean | null;
  @Setting(oneOf('error', 'pass')) on_failure?: 'error' | 'pass' | null;
  @Setting(names) tags?: string[] | null;
  @Setting(smallObject) metadata?: Fields | null;
}

export class KeySettingsDto extends LimitsDto {
  @Setting(shortText) key_alias?: string | null;
  @Setting(shortText) user_id?: string | null;
  @Setting(shortText, 'A team that exists.') team_id?: string | null;
  @Setting({ ...shortText, expected: headerName.expected, rules: [...shortText.rules, ...headerName.rules] })
  user_header?: string | null;

  // LiteLLM's clients send its defaults for these features, which Telltale does not have.
  @IsOptional() @Equals('default') key_type?: unknown;
  @IsOptional() @Equals(false) auto_rotate?: unknown;
  @IsOptional() @Equals(false) send_invite_email?: unknown;
}

const KEY = "A key's secret, or its `token`.";

export class GenerateKeyDto extends KeySettingsDto {
  @Setting(chosenSecret) key?: string | null;
  /** LiteLLM's clients send its default. */
  @IsOptional() @Equals(0) spend?: unknown;
}

/** A key as LiteLLM lists it. */
export class ImportKeyDto extends KeySettingsDto {
  @Required(sha256) token!: string;
  @Setting(shortText, 'The masked secret, such as `sk-...abcd`.') key_name?: string | null;
  @Setting({ ...moment, schema: { type: 'string' } }, 'When it stops working. A time with no zone is in UTC.')
  expires?: string | null;
  @Setting(amount, 'What it has spent in the current budget period.') spend?: number | null;

  // These fields of LiteLLM's records restrict nothing.
  @Allow() token_id?: unknown;
  @Allow() created_at?: unknown;
  @Allow() created_by?: unknown;
  @Allow() updated_at?: unknown;
  @Allow() updated_by?: unknown;
  @Allow() last_active?: unknown;
  @Allow() budget_reset_at?: unknown;
  @Allow() model_spend?: unknown;
  @Allow() soft_budget_cooldown?: unknown;
  @Allow() rotation_count?: unknown;
  @Allow() last_rotation_at?: unknown;
  @Allow() team_alias?: unknown;
}

const GRACE = 'How long the old secret keeps working. By default, it stops at once.';

export class UpdateKeyDto extends KeySettingsDto {
  @Required(shortText, KEY) key!: string;
}

export class RegenerateKeyDto extends UpdateKeyDto {
  @Setting(gracePeriod, GRACE) grace_period?: string | null;
  @Setting(chosenSecret) new_key?: string | null;
}

export class RegenerateKeyInPathDto extends KeySettingsDto {
  @Setting(shortText, 'The key in the path is used instead.') key?: string | null;
  @Setting(gracePeriod, GRACE) grace_period?: string | null;
  @Setting(chosenSecret) new_key?: string | null;
}

export class KeyDto {
  @Required(shortText, KEY) key!: string;
}

export class DeleteKeysDto {
  @Setting(names) keys?: string[] | null;
  @Setting(names) key_aliases?: string[] | null;
}

export class KeyInfoQueryDto {
  @Setting(shortText, KEY) key?: string;
  @Setting(shortText) key_alias?: string;
}

export class KeyListQueryDto {
  @Setting(integer(1, 1_000_000)) page: number = 1;
  @Setting(integer(1, 100)) size: number = 10;
  @Setting(shortText) key_alias?: string;
  @Setting(shortText) team_id?: string;
  @Setting(boolean) return_full_object: boolean = false;
  @Setting(boolean, 'This has no effect, because the keys of teams are always listed.') include_team_keys?: boolean;
}

export class TeamSettingsDto extends LimitsDto {
  @Setting(shortText) team_alias?: string | null;
}

export class NewTeamDto extends TeamSettingsDto {
  @Setting(shortText) team_id?: string | null;
}

export class UpdateTeamDto extends TeamSettingsDto {
  @Required(shortText) team_id!: string;
}

export class TeamDto {
  @Required(shortText) team_id!: string;
}

export class DeleteTeamsDto {
  @Required(names) team_ids!: string[];
}

/** It has no fields, so a filter that the route would ignore is refused. */
export class TeamListQueryDto {}
