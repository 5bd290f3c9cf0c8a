import { type Caller, type Fields, GatewayError, invalidRequest, omit } from '#core';
import { type KeyChanges, KeyConflictError, type Store, type StoredKey } from '#store';
import { type Logger, type SafeText, vouch } from '#telemetry';
import { type Keyring, MASTER_ACCOUNT } from '../keyring.js';
import type { Ledger } from '../ledger.js';
import { explainStoreError, notMaster } from '../refusals.js';
import { hashOf, hintOf, newSecret } from '../secrets.js';
import type { Standby } from '../standby.js';
import { chosenSecret, count, readSettings, refuseOthers, text, texts } from './input.js';
import { type AnyKey, fromFile, settingsView, usageView } from './views.js';

const NOT_KEPT = 'This key is held in memory and ends with this process. Set redis.url to keep keys.';

/** LiteLLM's `/key/*` routes. Each method takes a request's body or query, and returns the reply. */
export class KeyManager {
  constructor(
    private readonly store: Store,
    private readonly keyring: () => Keyring,
    private readonly standby: Standby,
    private readonly ledger: Ledger,
    private readonly logger: Logger,
  ) {}

  generate(body: Fields): Promise<Fields> {
    return explained(async () => {
      const { key: chosen, ...fields } = body;
      const secret = chosen == null ? newSecret() : chosenSecret(chosen, 'key');
      const settings = this.settingsIn(fields['spend'] === 0 ? omit(fields, 'spend') : fields);
      const id = hashOf(secret);
      if (this.keyring().withHash(id)) throw new KeyConflictError('id');

      const key: StoredKey = {
        models: [],
        blocked: false,
        ...settings,
        id,
        hint: hintOf(secret),
        createdAt: Date.now(),
      };
      await this.store.keys.create(key);
      this.standby.remember(id, key);
      this.logger.info('key created', { token: shortToken(id) });
      const warning = this.store.shared ? undefined : NOT_KEPT;
      return { key: secret, ...settingsView(key), ...usageView(key, undefined, []), warning };
    });
  }

  /** Any key may read its own record; only the master key may read another's. */
  info(query: Fields, caller: Caller): Promise<Fields> {
    return explained(async () => {
      refuseOthers(query, ['key', 'key_alias']);
      const byAlias = 'key_alias' in query;
      const param = byAlias ? 'key_alias' : 'key';
      const name = text(query[param] ?? caller.id, param);
      const key = await (byAlias ? this.withAlias(name) : this.withKey(name));
      if (caller.id !== MASTER_ACCOUNT && key?.id !== caller.id) throw notMaster('A key may read only its own record.');
      if (!key) throw notFound(param);
      await this.ledger.flush();
      return { key: byAlias ? key.id : name, info: await this.fullView(key) };
    });
  }

  list(query: Fields): Promise<Fields> {
    return explained(async () => {
      refuseOthers(query, ['page', 'size', 'key_alias', 'return_full_object', 'include_team_keys']);
      const page = count(query['page'] ?? '1', 'page', 1_000_000);
      const size = count(query['size'] ?? '10', 'size', 100);
      const { keys, total } = await this.pageOf(query['key_alias'], (page - 1) * size, size);
      const full = /^(true|1)$/i.test(String(query['return_full_object']));
      await this.ledger.flush();
      return {
        keys: full ? await Promise.all(keys.map((key) => this.fullView(key))) : keys.map((key) => key.id),
        total_count: total,
        current_page: page,
        total_pages: Math.ceil(total / size),
      };
    });
  }

  update(body: Fields): Promise<Fields> {
    return explained(async () => {
      const { key, ...fields } = body;
      const name = text(key, 'key');
      const changes = this.settingsIn(fields);
      const { id } = changeable(await this.withKey(name), 'key');
      const updated = await this.store.keys.update(id, changes);
      if (!updated) throw notFound('key');
      this.standby.remember(id, updated);
      this.logger.info('key updated', { token: shortToken(id), blocked: updated.blocked });
      return { key: name, ...(await this.fullView(updated)) };
    });
  }

  async setBlocked(fields: Fields, blocked: boolean): Promise<Fields> {
    refuseOthers(fields, ['key']);
    return this.update({ key: fields['key'], blocked });
  }

  /** Deletes none unless all of them are found. */
  delete(fields: Fields): Promise<Fields> {
    return explained(async () => {
      refuseOthers(fields, ['keys', 'key_aliases']);
      const keys = texts(fields['keys'] ?? [], 'keys');
      const aliases = texts(fields['key_aliases'] ?? [], 'key_aliases');
      if (keys.length + aliases.length === 0) throw invalidRequest('keys', "or 'key_aliases' must name a key");

      const found = await Promise.all([
        ...keys.map(async (name, at) => changeable(await this.withKey(name), `keys[${at}]`)),
        ...aliases.map(async (name, at) => changeable(await this.withAlias(name), `key_aliases[${at}]`)),
      ]);
      for (const { id } of found) {
        this.standby.forget(id);
        if (await this.store.keys.delete(id)) this.logger.info('key deleted', { token: shortToken(id) });
      }
      return { deleted_keys: [...keys, ...aliases] };
    });
  }

  private settingsIn(fields: Fields): KeyChanges {
    const changes = readSettings(fields);
    if (changes.alias && this.keyring().find(({ name }) => name === changes.alias)) throw new KeyConflictError('alias');
    return changes;
  }

  /** By its secret or its `token`. */
  private async withKey(name: string): Promise<AnyKey | undefined> {
    const hash = hashOf(name);
    const inFile = this.keyring().withHash(hash) ?? this.keyring().find(({ account }) => account === name);
    return inFile ? fromFile(inFile) : this.store.keys.get(/^[\da-f]{64}$/.test(name) ? name : hash);
  }

  private async withAlias(alias: string): Promise<AnyKey | undefined> {
    const inFile = this.keyring().find(({ name }) => name === alias);
    if (inFile) return fromFile(inFile);
    const id = await this.store.keys.idOf(alias);
    return id === undefined ? undefined : this.store.keys.get(id);
  }

  private async pageOf(alias: unknown, offset: number, size: number): Promise<{ keys: AnyKey[]; total: number }> {
    if (alias === undefined) return this.store.keys.list(offset, size);
    const key = await this.withAlias(text(alias, 'key_alias'));
    return { keys: key && offset === 0 ? [key] : [], total: key ? 1 : 0 };
  }

  private async fullView(key: AnyKey): Promise<Fields> {
    const { meter } = this.store;
    const [admission, usage] = await Promise.all([
      meter.admit(key.id, key.inFile && key, undefined),
      meter.usage(key.id),
    ]);
    return { ...settingsView(key), ...usageView(key, admission?.standing, usage) };
  }
}

async function explained(work: () => Promise<Fields>): Promise<Fields> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof KeyConflictError)) throw explainStoreError(error, 'keys cannot be read or changed');
    throw invalidRequest(error.field === 'id' ? 'key' : 'key_alias', 'is already in use', 'already_exists');
  }
}

function changeable(key: AnyKey | undefined, param: string): AnyKey {
  if (!key) throw notFound(param);
  if (key.inFile) throw invalidRequest(param, 'names a key from the config file. Change it there');
  return key;
}

function notFound(param: string): GatewayError {
  return new GatewayError(404, `'${param}' names no key.`, { code: 'key_not_found', param });
}

/** Enough of a key's hash to find it in a list. */
function shortToken(id: string): SafeText {
  return vouch(id.slice(0, 12));
}
