-- Lists a load in flight, drops the entries that crashed processes have left, and says when it was last invalidated.
-- KEYS: the list of loads, the log of evictions (see evicted.lua)
-- ARGV: the entry, the longest time in ms that a load can take, then the load's names in that log
-- Replies: {microseconds since the latest}
local time = redis.call('TIME')
redis.call('ZADD', KEYS[1], time[1] + ARGV[2] / 1000, ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, time[1])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
local latest = -(tonumber(redis.call('ZSCORE', KEYS[2], 'floor')) or 0)
for i = 3, #ARGV do
  latest = math.max(latest, tonumber(redis.call('ZSCORE', KEYS[2], ARGV[i])) or 0)
end
return {time[1] * 1000000 + time[2] - latest}
