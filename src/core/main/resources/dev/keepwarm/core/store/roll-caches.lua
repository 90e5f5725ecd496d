-- Makes the namespace's roll of the tags that should have an index, and notes the tagged caches in it.
-- KEYS: roll (a tag's digest: its last listing's expiry in ms). Members with negated scores hold the rest: 'epoch', when
--       the roll began; 'used', once a tag has been invalidated; 'cache:' and a tagged cache, until when it may have values;
--       'clean:' and a cache that has been cleared in this epoch.
-- ARGV: 1 for an invalidation, then each known cache and its values' life in ms
-- Replies: {the epoch, then the members with negated scores}, or only the epoch before any invalidation
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function int(number) return string.format('%d', number) end
local function score(member) return tonumber(redis.call('ZSCORE', KEYS[1], member)) or 0 end
-- This comes first, because Redis exempts a script from maxmemory once it has written.
redis.call('ZREM', KEYS[1], '')
redis.call('ZADD', KEYS[1], 'NX', int(-now), 'epoch')
if ARGV[1] == '1' then
  redis.call('ZADD', KEYS[1], -1, 'used')
end
local life = math.max(3600000, redis.call('PTTL', KEYS[1]))
for i = 2, #ARGV, 2 do
  redis.call('ZADD', KEYS[1], int(math.min(score('cache:' .. ARGV[i]), -now - ARGV[i + 1])), 'cache:' .. ARGV[i])
  life = math.max(life, ARGV[i + 1])
end
redis.call('PEXPIRE', KEYS[1], int(life))
local reply = {-score('epoch')}
local all = score('used') < 0 and redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', '(0', 'WITHSCORES') or {}
for i = 1, #all, 2 do
  if string.sub(all[i], 1, 6) == 'cache:' and -all[i + 1] < now then
    redis.call('ZREM', KEYS[1], all[i])
  else
    reply[#reply + 1] = all[i]
  end
end
return reply
