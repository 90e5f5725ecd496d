-- Write, then unlock. Run twice, the second run finds no lock and stores nothing.
-- KEYS: value, lock, absent marker, failure marker, and the value's stamp or, for a worker, its mark's own key and hash
-- ARGV: token, the expiry and digest that claim.lua gave, TTL ms (0: none), flags, value (left out for "no such row"),
--       and the mark's note, if it may be renewed.
--       Flags: w, the cache is watched; c, compare; f, the value is firm; h, the host has stored it;
--       s, the last argument is a stamp; p, the note is packed;
--       a number, the latest expiry in epoch ms.
--       A TTL of -1 stores nothing. In place of the value come the words for readers who wait for the fleet.
-- Replies: {stored (1 or 0), the PTTL and PEXPIRETIME of what Redis now holds,
--           the PEXPIRETIME of the value or "no such row" that it was compared with (0: none), 1 if they differ}
local compared, differs = 0, 0
local stamp = string.find(ARGV[5], 's') and table.remove(ARGV)

local function reply(stored, key)
  return {stored, redis.call('PTTL', key), redis.call('PEXPIRETIME', key), compared, differs}
end

local function untouched()
  local before, now = tonumber(ARGV[2]), redis.call('PEXPIRETIME', KEYS[1])
  if now == before then
    local value = now == -1 and redis.pcall('GET', KEYS[1])
    return not value or (type(value) == 'string' and redis.sha1hex(value) == ARGV[3])
  end
  -- Gone before its expiry means that someone deleted it.
  local time = redis.call('TIME')
  return now == -2 and before > 0 and time[1] * 1000 + time[2] / 1000 >= before
end

local held = redis.pcall('GET', KEYS[2]) == ARGV[1]
if string.find(ARGV[5], 'h') then
  -- Without the lock, the value may have been stored just after an invalidation.
  redis.call('DEL', held and KEYS[2] or KEYS[1])
  return reply(held and 1 or 0, KEYS[1])
end
if not held then
  return reply(0, KEYS[1])
end
local ttl, latest = tonumber(ARGV[4]), string.match(ARGV[5], '%d+')
if latest then
  local time = redis.call('TIME')
  ttl = math.min(ttl, latest - time[1] * 1000 - math.ceil(time[2] / 1000))
end
if (latest and ttl <= 0) or not untouched() then
  redis.call('DEL', KEYS[2])
  return reply(0, KEYS[1])
end
if ARGV[4] == '-1' then
  local time = redis.call('TIME')
  local retryAt = string.format('%d', time[1] * 1000 + time[2] / 1000 + 1000)
  redis.call('DEL', KEYS[1], KEYS[2], KEYS[3], KEYS[4])
  redis.call('HSET', KEYS[4], 'v', 1, 'by', 'rebuilder', 'error', ARGV[6], 'retryAt', retryAt)
  redis.call('PEXPIRE', KEYS[4], 1000)
  return reply(1, KEYS[1])
end
if string.find(ARGV[5], 'c') then
  local old = redis.pcall('GET', KEYS[1])
  if old or ARGV[6] then
    compared = math.max(0, redis.call('PEXPIRETIME', old and KEYS[1] or KEYS[3]))
    differs = old == ARGV[6] and 0 or 1
  end
end
if ARGV[6] then
  if string.find(ARGV[5], 'w') and type(redis.pcall('OBJECT', 'FREQ', KEYS[1])) == 'number' then
    -- Only a new key's LFU counter is sure to show its next read. The first SET is for a full Redis to refuse.
    redis.call('SET', KEYS[2], ARGV[1], 'PX', 1000)
    redis.call('DEL', KEYS[1])
  end
  redis.call('SET', KEYS[1], ARGV[6], unpack(ttl == 0 and {} or {'PX', string.format('%d', ttl)}))
  redis.call('DEL', KEYS[2], KEYS[3], KEYS[4])
  local expiry = string.format('%d', redis.call('PEXPIRETIME', KEYS[1]))
  if KEYS[6] then
    dropMark(KEYS[1], KEYS[5], KEYS[6])
  end
  if ttl > 0 and string.find(ARGV[5], 'p') then
    -- Fields do not expire, so each write looks at a few.
    local some, now = redis.call('HRANDFIELD', KEYS[6], 4, 'WITHVALUES'), expiry - ttl
    for i = 1, #some, 2 do
      if struct.unpack('>I6', some[i + 1]) < now then
        redis.call('HDEL', KEYS[6], some[i])
      end
    end
    putField(KEYS[1], KEYS[6], tonumber(expiry), string.sub(redis.sha1hex(ARGV[6]), 1, 16) .. ARGV[7])
  elseif KEYS[5] and ttl > 0 then
    redis.call('SET', KEYS[5], stamp or ARGV[7] and redis.sha1hex(ARGV[6]) .. ARGV[7] or '1', 'PXAT', expiry)
  end
  if string.find(ARGV[5], 'f') then
    redis.call('HSET', KEYS[4], 'v', 1, 'firm', expiry)
    redis.call('PEXPIRE', KEYS[4], string.format('%d', ttl))
  end
  return reply(1, KEYS[1])
end
redis.call('SET', KEYS[3], '1', 'PX', string.format('%d', ttl))
redis.call('DEL', KEYS[1], KEYS[2], KEYS[4])
if stamp then
  redis.call('SET', KEYS[5], stamp, 'PXAT', string.format('%d', redis.call('PEXPIRETIME', KEYS[3])))
end
return reply(1, KEYS[3])
