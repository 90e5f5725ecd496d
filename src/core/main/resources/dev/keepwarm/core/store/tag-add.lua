-- Lists a key in some indexes, and drops some of those that have expired. A key's score changes each
-- time, which tells tag-take.lua that it has been stored again.
-- KEYS: indexes (key: its expiry in microseconds)
-- ARGV: key, its life in ms, and for each index a 1 if roll-enrol.lua says that this is its first listing
-- Replies: {}
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
for i, index in ipairs(KEYS) do
  local expiry = math.max(now + 1000 * ARGV[2], (tonumber(redis.call('ZSCORE', index, ARGV[1])) or 0) + 1)
  redis.call('ZADD', index, string.format('%d', expiry), ARGV[1])
  if string.sub(ARGV[3], i, i) == '1' and not redis.call('ZSCORE', index, 'split') then
    redis.call('ZADD', index, '+inf', 'whole')
  end
  redis.call('PEXPIRE', index, string.format('%d', math.max(ARGV[2], redis.call('PTTL', index))))
  local expired = redis.call('ZRANGEBYSCORE', index, '-inf', string.format('%d', now), 'LIMIT', 0, 20)
  if #expired > 0 then
    redis.call('ZREM', index, unpack(expired))
  end
end
return {}
