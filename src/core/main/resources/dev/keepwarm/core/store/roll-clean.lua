-- Notes that a cache has been cleared, unless the epoch has ended meanwhile.
-- KEYS: roll
-- ARGV: the epoch, a cache
-- Replies: {}
-- This comes first, because Redis exempts a script from maxmemory once it has written.
redis.call('ZREM', KEYS[1], '')
if tonumber(redis.call('ZSCORE', KEYS[1], 'epoch')) == -ARGV[1] then
  redis.call('ZADD', KEYS[1], -1, 'clean:' .. ARGV[2])
end
return {}
