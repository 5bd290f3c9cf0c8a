import { apiKey, moment, period } from '../schema/formats.js';
import { amount, flag, list, section, text, whole } from '../schema/kinds.js';
import { Required, Setting } from '../schema/setting.js';

export class KeySettings {
  @Required(text, 'Its name in usage records. Counters follow it, so a new `key` keeps them.')
  name!: string;

  @Required(apiKey, 'What the client sends.')
  key!: string;

  @Setting(list(text), 'The models it may use, with `*` as a wildcard.', { otherwise: 'all' })
  models: string[] = [];

  @Setting(whole(0), 'Requests per minute.')
  rpm?: number;

  @Setting(whole(0), 'Tokens per minute.')
  tpm?: number;

  @Setting(whole(0), 'Requests in flight at once.')
  max_parallel_requests?: number;

  @Setting(amount, "Money, by the models' prices, per `budget_duration`.")
  max_budget?: number;

  @Setting(whole(0), 'Tokens per `budget_duration`.')
  token_budget?: number;

  @Setting(period, 'How often budgets renew.', { otherwise: 'never' })
  budget_duration?: string;

  @Setting(moment, 'When it stops working.', { otherwise: 'never' })
  expires?: string;

  @Setting(flag, 'Refuses the key without removing it.')
  blocked: boolean = false;
}

export class AuthSettings {
  @Setting(apiKey, 'May use every model, and manage keys.', { empty: 'refused' })
  master_key?: string;

  @Setting(list(section(KeySettings)), 'Keys for clients.')
  keys: KeySettings[] = [];
}
