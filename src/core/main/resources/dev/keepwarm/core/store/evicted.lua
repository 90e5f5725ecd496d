-- Notes when some of hosted caches' values were last invalidated, for the loads that begin later.
-- KEYS: the log of evictions (a name: its time in microseconds; 'floor': the latest time that was dropped for room)
-- ARGV: ms to remember them for, the most names, then the names
-- Replies: {}
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
-- This comes first, because Redis exempts a script from maxmemory once it has written.
redis.call('ZREM', KEYS[1], ARGV[3])
for i = 3, #ARGV do
  redis.call('ZADD', KEYS[1], string.format('%d', now), ARGV[i])
end
local upTo = redis.call('ZCARD', KEYS[1]) > tonumber(ARGV[2]) and now or now - 1000 * ARGV[1]
local old = redis.call('ZRANGEBYSCORE', KEYS[1], 0, string.format('%d', upTo), 'WITHSCORES', 'LIMIT', 0, 10)
for i = 1, #old, 2 do
  redis.call('ZREM', KEYS[1], old[i])
  redis.call('ZADD', KEYS[1], -old[i + 1], 'floor')
end
redis.call('PEXPIRE', KEYS[1], ARGV[1])
return {}
