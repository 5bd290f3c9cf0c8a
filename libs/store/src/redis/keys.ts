import { FORMAT_VERSION, KeyConflictError } from '../errors.js';
import type { KeyChanges, Keys, StoredKey } from '../keys.js';
import type { Connection } from './connection.js';
import { checkVersion, type Layout, LUA_EXISTS } from './layout.js';

/** ARGV: the id, the time of creation (empty for an update), then fields and values. An empty value removes. */
const WRITE = `${LUA_EXISTS}
local key, byAge, aliases = KEYS[1], KEYS[2], KEYS[3]
local id, creating = ARGV[1], ARGV[2] ~= ''
if exists(key) == creating then return creating and 'id' or false end

local changes = {}
for i = 3, #ARGV, 2 do changes[ARGV[i]] = ARGV[i + 1] end
if changes.alias then
  if (redis.call('HGET', aliases, changes.alias) or id) ~= id then return 'alias' end
  local old = redis.call('HGET', key, 'alias')
  if old then redis.call('HDEL', aliases, old) end
  if changes.alias ~= '' then redis.call('HSET', aliases, changes.alias, id) end
end
for field, value in pairs(changes) do
  if value == '' then redis.call('HDEL', key, field) else redis.call('HSET', key, field, value) end
end
if creating then redis.call('ZADD', byAge, ARGV[2], id) end
return redis.call('HGETALL', key)`;

const DELETE = `${LUA_EXISTS}
local key, byAge, aliases, account, slots = unpack(KEYS)
if not exists(key) then return 0 end
local alias = redis.call('HGET', key, 'alias')
if alias then redis.call('HDEL', aliases, alias) end
redis.call('ZREM', byAge, ARGV[1])
return redis.call('DEL', key, account, slots)`;

/** Each key is a hash with one JSON value for each field. */
export class RedisKeys implements Keys {
  private readonly scripts;

  constructor(
    private readonly connection: Connection,
    private readonly layout: Layout,
  ) {
    this.scripts = {
      write: connection.script<string[] | KeyConflictError['field'] | null>('writeKey', WRITE),
      delete: connection.script<number>('deleteKey', DELETE),
    };
  }

  async create(key: StoredKey): Promise<void> {
    await this.write(key.id, { v: FORMAT_VERSION, ...key }, key.createdAt);
  }

  async get(id: string): Promise<StoredKey | undefined> {
    const fields = Object.entries(await this.connection.run((redis) => redis.hgetall(this.layout.key(id))));
    return fields.length > 0 ? decodeKey(fields.flat()) : undefined;
  }

  async idOf(alias: string): Promise<string | undefined> {
    const id = await this.connection.run((redis) => redis.hget(this.layout.aliases(), JSON.stringify(alias)));
    return id ?? undefined;
  }

  async list(offset: number, count: number): Promise<{ keys: StoredKey[]; total: number }> {
    const byAge = this.layout.keysByAge();
    const [ids, total] = await this.connection.run((redis) =>
      Promise.all([redis.zrevrange(byAge, offset, offset + count - 1), redis.zcard(byAge)]),
    );
    const keys = await Promise.all(ids.map((id) => this.get(id)));
    return { keys: keys.filter((key) => key !== undefined), total };
  }

  update(id: string, changes: KeyChanges): Promise<StoredKey | undefined> {
    return this.write(id, changes);
  }

  async delete(id: string): Promise<boolean> {
    const names = [...this.namesOf(id), this.layout.account(id), this.layout.slots(id)];
    return (await this.scripts.delete(names, [id])) > 0;
  }

  private async write(id: string, fields: object, createdAt?: number): Promise<StoredKey | undefined> {
    const encoded = Object.entries(fields).flatMap(([field, value]) => [field, JSON.stringify(value) ?? '']);
    const reply = await this.scripts.write(this.namesOf(id), [id, createdAt ?? '', ...encoded]);
    if (typeof reply === 'string') throw new KeyConflictError(reply);
    return reply ? decodeKey(reply) : undefined;
  }

  private namesOf(id: string): string[] {
    return [this.layout.key(id), this.layout.keysByAge(), this.layout.aliases()];
  }
}

function decodeKey(fields: string[]): StoredKey {
  checkVersion(fields.find((_, index) => index % 2 === 1 && fields[index - 1] === 'v'));
  const { v: _, ...key } = decodeFields<StoredKey & { v: number }>(fields);
  return key;
}

/** From a list in which names and JSON values take turns. */
export function decodeFields<Decoded>(list: readonly string[]): Decoded {
  const fields: Record<string, unknown> = {};
  for (let at = 0; at < list.length; at += 2) fields[list[at] ?? ''] = JSON.parse(list[at + 1] ?? '');
  return fields as Decoded;
}
