// The rules of `memory/counters.ts`, run inside Redis so that replicas share them with no lock.
// Every script takes the stored key, the account and its slots as KEYS, and the time as the first of ARGV.
import { FORMAT_VERSION } from '../errors.js';
import { LEASE_MS, MONEY_PRECISION, WINDOW_MS } from '../meter.js';
import { LUA_EXISTS } from './layout.js';

/** How long a settlement is known to have been written, should its writer send it again. */
const RECEIPT_MS = 86_400_000;

const COMMON = `${LUA_EXISTS}
local key, account, slots = KEYS[1], KEYS[2], KEYS[3]
local now = tonumber(ARGV[1])

local function numbers(...)
  local values = redis.call('HMGET', account, ...)
  return tonumber(values[1]) or 0, tonumber(values[2]) or 0, tonumber(values[3]) or 0
end

local function readWindow()
  local requests, tokens, endsAt = numbers('window:requests', 'window:tokens', 'window:endsAt')
  if endsAt > now then return requests, tokens, endsAt end
  return 0, 0, now + ${WINDOW_MS}
end

local function writeWindow(requests, tokens, endsAt)
  redis.call('HSET', account, 'v', ${FORMAT_VERSION},
    'window:requests', requests, 'window:tokens', tokens, 'window:endsAt', endsAt)
end

local function readBudget(duration)
  local name = 'budget:' .. (duration or 'life')
  local spend, tokens, endsAt = numbers(name .. ':spend', name .. ':tokens', name .. ':endsAt')
  if duration and endsAt <= now then return 0, 0, 0, name end
  return spend, tokens, endsAt, name
end

local function hold(lease)
  redis.call('ZADD', slots, now + ${LEASE_MS}, lease)
  redis.call('PEXPIRE', slots, ${LEASE_MS})
end`;

/** ARGV: the limits as JSON (empty for a stored key), the lease (empty to count nothing). */
export const ADMIT = `${COMMON}
local policy, stored, lease = {}, {}, ARGV[3]
if ARGV[2] ~= '' then
  policy = cjson.decode(ARGV[2])
elseif exists(key) then
  local fields = { 'models', 'blocked', 'expiresAt', 'rpm', 'tpm', 'maxParallel', 'maxBudget', 'tokenBudget',
    'budgetDuration' }
  for i, value in ipairs(redis.call('HMGET', key, unpack(fields))) do
    if value then
      table.insert(stored, fields[i])
      table.insert(stored, value)
      if fields[i] ~= 'models' then policy[fields[i]] = cjson.decode(value) end
    end
  end
else
  return false
end
exists(account)

local requests, tokens, windowEndsAt = readWindow()
local spend, budgetTokens, budgetEndsAt = readBudget(policy.budgetDuration)
local inFlight = redis.call('ZCOUNT', slots, now + 1, '+inf')
local function reached(used, limit) return limit and used >= limit end

local refusal = false
if policy.blocked then refusal = 'blocked'
elseif reached(now, policy.expiresAt) then refusal = 'expired'
elseif lease == '' then refusal = false
elseif reached(spend + ${MONEY_PRECISION}, policy.maxBudget) then refusal = 'budget'
elseif reached(budgetTokens, policy.tokenBudget) then refusal = 'token_budget'
elseif reached(requests, policy.rpm) then refusal = 'rpm'
elseif reached(tokens, policy.tpm) then refusal = 'tpm'
elseif reached(inFlight, policy.maxParallel) then refusal = 'parallel'
else
  requests = requests + 1
  writeWindow(requests, tokens, windowEndsAt)
  if policy.maxParallel then
    redis.call('ZREMRANGEBYSCORE', slots, '-inf', now)
    hold(lease)
    inFlight = inFlight + 1
  end
end
-- Redis would cut a number to an integer, so the money goes back as text.
return { refusal, stored, requests, tokens, windowEndsAt, inFlight, string.format('%.17g', spend), budgetTokens,
  budgetEndsAt }`;

/** ARGV: the leases. */
export const RENEW = `${COMMON}
for i = 2, #ARGV do hold(ARGV[i]) end`;

/** KEYS: also the writer's receipts. ARGV: the rest of the settlement as JSON, then usage fields and amounts. */
export const SETTLE = `${COMMON}
local receipts, settlement = KEYS[4], cjson.decode(ARGV[2])
if settlement.stored and not exists(key) then return end
exists(account)

local floor = tonumber(redis.call('ZSCORE', receipts, 'floor')) or 0
if settlement.serial < floor or redis.call('ZSCORE', receipts, settlement.serial) then return end
floor = math.max(floor, settlement.floor)
redis.call('ZADD', receipts, settlement.serial, settlement.serial, floor, 'floor')
redis.call('ZREMRANGEBYSCORE', receipts, '-inf', floor - 1)
redis.call('PEXPIRE', receipts, ${RECEIPT_MS})

for _, lease in ipairs(settlement.leases) do redis.call('ZREM', slots, lease) end
if #ARGV == 2 then return end

local function charge(period)
  local spend, tokens, endsAt, name = readBudget(period.duration)
  redis.call('HSET', account, 'v', ${FORMAT_VERSION}, name .. ':spend', spend + settlement.cost,
    name .. ':tokens', tokens + settlement.tokens, name .. ':endsAt', endsAt > 0 and endsAt or period.endsAt)
end
charge({ endsAt = 0 })
if settlement.period then charge(settlement.period) end
if not settlement.late then
  local requests, tokens, endsAt = readWindow()
  writeWindow(requests, tokens + settlement.tokens, endsAt)
end
for i = 3, #ARGV, 2 do redis.call('HINCRBYFLOAT', account, ARGV[i], ARGV[i + 1]) end`;
