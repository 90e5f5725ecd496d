-- Lists a key under some tokens, unless one has changed since its load opened the log.
-- A full listing takes the empty key instead, which stands for all. A key's score is later than any
-- that find.lua has seen.
-- KEYS: epoch record, log, listings (key: when it was listed, in microseconds)
-- ARGV: key, its life in ms, the most keys in a listing, what open.lua gave ('': test nothing),
--       and the table of which it reads too many rows (0 or left out: none)
-- Replies: {1}, or {0} if nothing was listed
local function int(number) return string.format('%d', number) end
if ARGV[4] ~= '' then
  local id, count = string.match(ARGV[4], '(.*) (.*)')
  if redis.call('HGET', KEYS[2], 'id') ~= id then
    return {0}
  end
  for i = 3, #KEYS do
    if tonumber(redis.call('HGET', KEYS[2], KEYS[i]) or 0) > tonumber(count) then
      return {0}
    end
  end
end
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
for i = 3, #KEYS do
  local key, score = ARGV[1], now
  if redis.call('EXISTS', KEYS[i]) == 1 then
    local later = redis.call('ZRANGEBYSCORE', KEYS[i], int(now), '+inf', 'WITHSCORES')
    score = #later > 0 and later[#later] + 1 or now
    redis.call('ZREMRANGEBYSCORE', KEYS[i], '-inf', int(now - 1000 * ARGV[2]))
    if redis.call('ZCARD', KEYS[i]) >= tonumber(ARGV[3]) and not redis.call('ZSCORE', KEYS[i], key) then
      key = ''
    end
  end
  redis.call('ZADD', KEYS[i], int(score), key)
  redis.call('PEXPIRE', KEYS[i], int(math.max(ARGV[2], redis.call('PTTL', KEYS[i]))))
end
if redis.call('EXISTS', KEYS[1]) == 1 then
  local ends = int(now / 1000 + ARGV[2])
  redis.call('HSET', KEYS[1], 'listedUntil', ends)
  if ARGV[5] and ARGV[5] ~= '0' then
    redis.call('HSET', KEYS[1], 'crowded', ARGV[5], 'crowdedUntil', ends)
  end
end
return {1}
