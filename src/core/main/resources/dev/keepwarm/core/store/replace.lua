-- Invalidates a key, or puts a value. Deleting the lock fences any load in flight.
-- A value or a lock that is not a string is the application's, and is left alone.
-- KEYS: value, lock, absent marker, failure marker
-- ARGV: to invalidate, the grace in ms (0: none) and the PTTL from which a value is no longer served,
--       and after an empty argument a 1 to take a value with no TTL for the application's;
--       to put, TTL ms (0: none), the latest expiry in epoch ms (0: none) and the value
-- Replies: {1}, {2} if the value lives on in its grace, or {0} if it is the application's
local function int(number) return string.format('%d', number) end

local function isForeign(key)
  return type(redis.pcall('GET', key)) == 'table'
end

if isForeign(KEYS[1]) then
  return {0}
end

if ARGV[4] and redis.call('PTTL', KEYS[1]) == -1 then
  if not isForeign(KEYS[2]) then
    redis.call('DEL', KEYS[2])
  end
  return {0}
end
local life, limit, value = tonumber(ARGV[1]), tonumber(ARGV[2]) or 0, not ARGV[4] and ARGV[3]
local written, uncut
if value then
  local time = redis.call('TIME')
  local ttl = limit == 0 and life or math.min(life, limit - time[1] * 1000 - math.ceil(time[2] / 1000))
  -- The SET comes first, because Redis exempts a script from maxmemory once it has written.
  written = (life == 0 or ttl > 0) and redis.pcall('SET', KEYS[1], value, unpack(life == 0 and {} or {'PX', int(ttl)}))
elseif life > 0 then
  local expiry, pttl = redis.call('PEXPIRETIME', KEYS[1]), redis.call('PTTL', KEYS[1])
  local notes = redis.call('HMGET', KEYS[4], 'graced', 'uncut')
  local again = expiry == tonumber(notes[1])
  -- A grace ends no later than the value would have stopped being served.
  if pttl ~= -1 then
    life = math.min(life, again and pttl or pttl - limit)
  end
  uncut = life > 0 and (again and notes[2] or int(expiry))
end

if uncut then
  redis.call('PEXPIRE', KEYS[1], int(life), 'LT')
elseif not written or written.err then
  redis.call('DEL', KEYS[1])
end
if not isForeign(KEYS[2]) then
  redis.call('DEL', KEYS[2])
end
redis.call('DEL', KEYS[3], KEYS[4])
if uncut then
  redis.call('HSET', KEYS[4], 'v', 1, 'graced', int(redis.call('PEXPIRETIME', KEYS[1])), 'uncut', uncut)
  redis.call('PEXPIRE', KEYS[4], math.max(1, redis.call('PTTL', KEYS[1])))
  return {2}
end
return written and written.err and written or {1}
