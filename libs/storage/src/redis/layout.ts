import { FORMAT_VERSION, StoreFormatError } from '../errors.js';
import { teamAccount } from '../keys.js';

export interface RegistryLayout {
  record: (id: string) => string;
  byAge: string;
  aliases: string;
  /** The key prefixes of the items' accounts and slots. */
  accounts: string;
  slots: string;
}

export interface NamespaceLayout {
  document: (id: string) => string;
  /** An owner's document ids, sorted by expiry. */
  owned: (owner: string) => string;
  /** The indexes: each document's owner and size, all ids by expiry, each owner's bytes, and the total bytes. */
  indexes: () => string[];
}

/** The names of all Redis keys. They are part of the stored format, so they must not change. */
export class Layout {
  constructor(private prefix: string) {}

  get hasHashTag(): boolean {
    return /\{.+\}/.test(this.prefix);
  }

  /** Puts a hash tag before the prefix, so that Redis Cluster keeps all keys in one slot. Names must not be kept across this call. */
  useOneSlot(): void {
    this.prefix = `{telltale}${this.prefix}`;
  }

  readonly record = (account: string): string => `${this.prefix}key:${account}`;
  readonly account = (account: string): string => `${this.prefix}account:${account}`;
  readonly slots = (account: string): string => `${this.prefix}slots:${account}`;
  readonly receipts = (writer: string, account: string): string => `${this.prefix}receipts:${writer}:${account}`;
  readonly history = (block: number): string => `${this.prefix}history:${block}`;
  readonly users = (block: number, account: string): string => `${this.prefix}users:${block}:${account}`;
  readonly successor = (id: string): string => `${this.prefix}successor:${id}`;
  readonly audit = (): string => `${this.prefix}audit`;
  readonly feed = (name: string): string => `${this.prefix}feed:${name}`;
  readonly counts = (name: string): string => `${this.prefix}tally:${name}`;
  readonly probe = (): string => `${this.prefix}probe`;
  readonly datasetId = (): string => `${this.prefix}dataset-id`;
  readonly sequence = (writer: string): string => `${this.prefix}sequence:${writer}`;

  keys(): RegistryLayout {
    return this.registry('keys', 'aliases', '');
  }

  teams(): RegistryLayout {
    return this.registry('teams', 'team-aliases', teamAccount(''));
  }

  namespace(name: string): NamespaceLayout {
    // The word `shelf` is part of format 1.
    const base = (): string => `${this.prefix}shelf:${name}:`;
    return {
      document: (id) => `${this.prefix}document${name && `-${name}`}:${id}`,
      owned: (owner) => `${base()}owned:${owner}`,
      indexes: () => ['entries', 'expiries', 'holdings', 'total'].map((index) => base() + index),
    };
  }

  private registry(byAge: string, aliases: string, accounts: string): RegistryLayout {
    return {
      record: (id) => this.record(accounts + id),
      byAge: this.prefix + byAge,
      aliases: this.prefix + aliases,
      accounts: this.account(accounts),
      slots: this.slots(accounts),
    };
  }
}

export function checkVersion(version: string | undefined): void {
  if (Number(version) !== FORMAT_VERSION) throw new StoreFormatError(Number(version));
}

/** In a script, `exists(hash)` fails on a record of another version, before anything is written. */
export const LUA_EXISTS = `
local function exists(hash)
  local version = redis.call('HGET', hash, 'v')
  if version and version ~= '${FORMAT_VERSION}' then error({ err = 'FORMAT_VERSION ' .. version }) end
  return version ~= false
end`;
