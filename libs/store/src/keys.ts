/** What a key may do. A limit that is absent does not apply. Times are in milliseconds since 1970. */
export interface Policy {
  /** With `*` as a wildcard. Empty: all. */
  models: string[];
  blocked: boolean;
  expiresAt?: number;
  rpm?: number;
  tpm?: number;
  maxParallel?: number;
  maxBudget?: number;
  tokenBudget?: number;
  /** Names the budgets' period, such as `1d`. Absent: they never renew. */
  budgetDuration?: string;
}

/** A key that was made at run time. The secret itself is never stored. */
export interface StoredKey extends Policy {
  /** The secret's hash, which also names the key's account. */
  id: string;
  /** The secret, masked. */
  hint: string;
  createdAt: number;
  /** Unique among stored keys. */
  alias?: string;
  userId?: string;
  teamId?: string;
  tags?: string[];
  metadata?: Record<string, unknown>;
}

/** A field that is present and `undefined` is removed. */
export type KeyChanges = Partial<Omit<StoredKey, 'id' | 'hint' | 'createdAt'>>;

export interface Keys {
  /** Fails with a `KeyConflictError` if the id or the alias is taken. */
  create(key: StoredKey): Promise<void>;
  get(id: string): Promise<StoredKey | undefined>;
  idOf(alias: string): Promise<string | undefined>;
  /** Newest first. */
  list(offset: number, count: number): Promise<{ keys: StoredKey[]; total: number }>;
  /** Touches only the fields given, so that changes made at the same time do not undo each other. */
  update(id: string, changes: KeyChanges): Promise<StoredKey | undefined>;
  /** Removes the key and its account, and says whether it was there. */
  delete(id: string): Promise<boolean>;
}
