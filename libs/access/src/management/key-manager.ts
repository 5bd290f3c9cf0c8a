import { type Fields, invalidRequest, omit } from '#core';
import { type Changes, ConflictError, type StoredKey } from '#store';
import { type SafeText, vouch } from '#telemetry';
import { MASTER_ACCOUNT } from '../keyring.js';
import type { Principal } from '../principal.js';
import { notMaster } from '../refusals.js';
import { hashOf, hintOf, newSecret } from '../secrets.js';
import { chosenSecret, count, refuseOthers, text, texts } from './input.js';
import { Complaints, type Services, storedKeysOf } from './registry.js';
import { KEY_SETTINGS, readSettings } from './settings.js';
import { accountOf, type AnyKey, fromFile, keyView } from './views.js';

const complaints = new Complaints('key', 'key');

/** LiteLLM's `/key/*` routes. Each method takes a request's body or query, and returns the reply. */
export class KeyManager {
  constructor(private readonly services: Services) {}

  generate(body: Fields): Promise<Fields> {
    return complaints.explained(async () => {
      const { store, standby, logger } = this.services;
      const { key: chosen, ...fields } = body;
      const { secret, id, hint } = this.secretFor(chosen, 'key');
      const settings = this.settingsIn(fields['spend'] === 0 ? omit(fields, 'spend') : fields);
      const key: StoredKey = { models: [], blocked: false, ...settings, id, hint, createdAt: Date.now() };
      await store.keys.create(key);
      standby.rememberKey(id, key);
      logger.info('key created', { token: shortToken(id) });
      return { key: secret, ...(await keyView(key)), warning: complaints.warningFor(store) };
    });
  }

  /** Any key may read its own record; only the master key may read another's. */
  info(query: Fields, caller: Principal): Promise<Fields> {
    return complaints.explained(async () => {
      const { store, ledger } = this.services;
      refuseOthers(query, ['key', 'key_alias']);
      const byAlias = 'key_alias' in query;
      const param = byAlias ? 'key_alias' : 'key';
      const name = text(query[param] ?? caller.token, param);
      const key = await (byAlias ? this.withAlias(name) : this.withKey(name));
      const isOwn = key !== undefined && accountOf(key) === caller.id;
      if (caller.id !== MASTER_ACCOUNT && !isOwn) throw notMaster('A key may read only its own record.');
      if (!key) throw complaints.notFound(param);
      await ledger.flush();
      return { key: byAlias ? key.id : name, info: await keyView(key, store.meter) };
    });
  }

  list(query: Fields): Promise<Fields> {
    return complaints.explained(async () => {
      const { store, ledger } = this.services;
      refuseOthers(query, ['page', 'size', 'key_alias', 'team_id', 'return_full_object', 'include_team_keys']);
      const page = count(query['page'] ?? '1', 'page', 1_000_000);
      const size = count(query['size'] ?? '10', 'size', 100);
      const { keys, total } = await this.pageOf(query, (page - 1) * size, size);
      const full = /^(true|1)$/i.test(String(query['return_full_object']));
      await ledger.flush();
      return {
        keys: full ? await Promise.all(keys.map((key) => keyView(key, store.meter))) : keys.map((key) => key.id),
        total_count: total,
        current_page: page,
        total_pages: Math.ceil(total / size),
      };
    });
  }

  update(body: Fields): Promise<Fields> {
    return complaints.explained(async () => {
      const { key, ...fields } = body;
      const name = text(key, 'key');
      const updated = await this.change(name, this.settingsIn(fields));
      this.services.logger.info('key updated', { token: shortToken(updated.id), blocked: updated.blocked });
      return { key: name, ...(await keyView(updated, this.services.store.meter)) };
    });
  }

  /** The old secret stops working at once. All else stays: the settings, the spend, and what the key has stored. */
  regenerate(body: Fields): Promise<Fields> {
    return complaints.explained(async () => {
      const { store, standby, ledger, logger } = this.services;
      const { key, new_key: chosen, ...fields } = body;
      const { secret, ...next } = this.secretFor(chosen, 'new_key');
      if (await store.keys.get(next.id)) throw new ConflictError('id');
      const before = await this.change(text(key, 'key'), this.settingsIn(fields));
      await ledger.flush();
      // Nothing may fail between the rotation and its reply, or the new secret would be lost.
      const rotated = { ...before, ...next, account: accountOf(before) };
      const view = await keyView(rotated, store.meter);
      if (!(await store.keys.rotate(before.id, next))) throw complaints.notFound('key');
      standby.forget(before.id);
      standby.rememberKey(next.id, rotated);
      logger.info('key rotated', { token: shortToken(next.id), was: shortToken(before.id) });
      return { key: secret, ...view };
    }, 'new_key');
  }

  async setBlocked(fields: Fields, blocked: boolean): Promise<Fields> {
    refuseOthers(fields, ['key']);
    return this.update({ key: fields['key'], blocked });
  }

  /** Deletes none unless all of them are found. */
  delete(fields: Fields): Promise<Fields> {
    return complaints.explained(async () => {
      refuseOthers(fields, ['keys', 'key_aliases']);
      const keys = texts(fields['keys'] ?? [], 'keys');
      const aliases = texts(fields['key_aliases'] ?? [], 'key_aliases');
      if (keys.length + aliases.length === 0) throw invalidRequest('keys', "or 'key_aliases' must name a key");

      const found = await Promise.all([
        ...keys.map(async (name, at) => complaints.changeable(await this.withKey(name), `keys[${at}]`)),
        ...aliases.map(async (name, at) => complaints.changeable(await this.withAlias(name), `key_aliases[${at}]`)),
      ]);
      await deleteKeys(this.services, found);
      return { deleted_keys: [...keys, ...aliases] };
    });
  }

  private async change(name: string, changes: Changes<StoredKey>): Promise<StoredKey> {
    const { id } = complaints.changeable(await this.withKey(name), 'key');
    const updated = await this.services.store.keys.update(id, changes);
    if (!updated) throw complaints.notFound('key');
    this.services.standby.rememberKey(id, updated);
    return updated;
  }

  private secretFor(chosen: unknown, param: string): { secret: string; id: string; hint: string } {
    const secret = chosen == null ? newSecret() : chosenSecret(chosen, param);
    const id = hashOf(secret);
    if (this.services.keyring().withHash(id)) throw new ConflictError('id');
    return { secret, id, hint: hintOf(secret) };
  }

  private settingsIn(fields: Fields): Changes<StoredKey> {
    const changes = readSettings(KEY_SETTINGS, fields);
    if (changes.alias && this.services.keyring().withName(changes.alias)) throw new ConflictError('alias');
    return changes;
  }

  /** By its secret or its `token`. */
  private async withKey(name: string): Promise<AnyKey | undefined> {
    const keyring = this.services.keyring();
    const hash = hashOf(name);
    const inFile = keyring.withHash(hash) ?? keyring.keys.find(({ account }) => account === name);
    return inFile ? fromFile(inFile) : this.services.store.keys.get(/^[\da-f]{64}$/.test(name) ? name : hash);
  }

  private async withAlias(alias: string): Promise<AnyKey | undefined> {
    const { store, keyring } = this.services;
    const inFile = keyring().withName(alias);
    if (inFile) return fromFile(inFile);
    const id = await store.keys.idOf(alias);
    return id === undefined ? undefined : store.keys.get(id);
  }

  private async pageOf(query: Fields, offset: number, size: number): Promise<{ keys: AnyKey[]; total: number }> {
    const { store } = this.services;
    const [alias, team] = ['key_alias', 'team_id'].map((param) => (param in query ? text(query[param], param) : ''));
    if (!alias && !team) return store.keys.list(offset, size);
    const found = alias ? [(await this.withAlias(alias)) ?? []].flat() : await storedKeysOf(store, [team ?? '']);
    const keys = found.filter(({ teamId }) => !team || teamId === team);
    return { keys: keys.slice(offset, offset + size), total: keys.length };
  }
}

export async function deleteKeys({ store, standby, logger }: Services, keys: readonly AnyKey[]): Promise<void> {
  for (const { id } of keys) {
    standby.forget(id);
    if (await store.keys.delete(id)) logger.info('key deleted', { token: shortToken(id) });
  }
}

/** Enough of a key's hash to find it in a list. */
function shortToken(id: string): SafeText {
  return vouch(id.slice(0, 12));
}
