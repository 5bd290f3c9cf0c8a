import { FORMAT_VERSION, StoreFormatError } from '../errors.js';

/** The name of everything that is kept in Redis. */
export class Layout {
  constructor(private readonly prefix: string) {}

  readonly key = (id: string): string => `${this.prefix}key:${id}`;
  readonly keysByAge = (): string => `${this.prefix}keys`;
  readonly aliases = (): string => `${this.prefix}aliases`;
  readonly account = (account: string): string => `${this.prefix}account:${account}`;
  readonly slots = (account: string): string => `${this.prefix}slots:${account}`;
  readonly receipts = (writer: string, account: string): string => `${this.prefix}receipts:${writer}:${account}`;
  readonly document = (id: string): string => `${this.prefix}document:${id}`;
}

export function checkVersion(version: string | undefined): void {
  if (Number(version) !== FORMAT_VERSION) throw new StoreFormatError(Number(version));
}

/** For scripts: `exists(hash)` stops the script at a record of another version, before anything is written. */
export const LUA_EXISTS = `
local function exists(hash)
  local version = redis.call('HGET', hash, 'v')
  if version and version ~= '${FORMAT_VERSION}' then error({ err = 'FORMAT_VERSION ' .. version }) end
  return version ~= false
end`;
