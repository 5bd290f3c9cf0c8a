import { KeyConflictError } from '../errors.js';
import type { KeyChanges, Keys, StoredKey } from '../keys.js';

export class MemoryKeys implements Keys {
  private readonly keys = new Map<string, StoredKey>();
  private readonly aliases = new Map<string, string>();

  constructor(private readonly onDelete: (id: string) => void) {}

  peek(id: string): StoredKey | undefined {
    return this.keys.get(id);
  }

  async create(key: StoredKey): Promise<void> {
    if (this.keys.has(key.id)) throw new KeyConflictError('id');
    this.write(key);
  }

  async get(id: string): Promise<StoredKey | undefined> {
    return this.keys.get(id);
  }

  async idOf(alias: string): Promise<string | undefined> {
    return this.aliases.get(alias);
  }

  async list(offset: number, count: number): Promise<{ keys: StoredKey[]; total: number }> {
    const keys = [...this.keys.values()].sort((a, b) => b.createdAt - a.createdAt || (a.id < b.id ? 1 : -1));
    return { keys: keys.slice(offset, offset + count), total: keys.length };
  }

  async update(id: string, changes: KeyChanges): Promise<StoredKey | undefined> {
    const key = this.keys.get(id);
    return key && this.write({ ...key, ...changes });
  }

  async delete(id: string): Promise<boolean> {
    if (!this.keys.has(id)) return false;
    this.dropAlias(id);
    this.onDelete(id);
    return this.keys.delete(id);
  }

  private write(key: StoredKey): StoredKey {
    const { id, alias } = key;
    if (alias !== undefined && (this.aliases.get(alias) ?? id) !== id) throw new KeyConflictError('alias');
    this.dropAlias(id);
    if (alias !== undefined) this.aliases.set(alias, id);
    this.keys.set(id, key);
    return key;
  }

  private dropAlias(id: string): void {
    const alias = this.keys.get(id)?.alias;
    if (alias !== undefined) this.aliases.delete(alias);
  }
}
