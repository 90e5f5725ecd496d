-- Lists a key under a tag, and drops some of those that have expired. A key's score changes each
-- time, which tells tag-take.lua that it has been stored again.
-- KEYS: index (key: its expiry in microseconds)
-- ARGV: key, its life in ms
-- Replies: {}
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local expiry = math.max(now + 1000 * ARGV[2], (tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1])) or 0) + 1)
redis.call('ZADD', KEYS[1], string.format('%d', expiry), ARGV[1])
redis.call('PEXPIRE', KEYS[1], string.format('%d', math.max(ARGV[2], redis.call('PTTL', KEYS[1]))))
local expired = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', string.format('%d', now), 'LIMIT', 0, 20)
if #expired > 0 then
  redis.call('ZREM', KEYS[1], unpack(expired))
end
return {}
