-- Takes the keys whose values should be gone by now.
-- KEYS: a cache's ends
-- ARGV: the most keys
-- Replies: {keys}
local time = redis.call('TIME')
local due = redis.call('ZRANGEBYSCORE', KEYS[1], 0, string.format('%d', time[1] * 1000 + time[2] / 1000), 'LIMIT', 0, ARGV[1])
if #due > 0 then
  redis.call('ZREM', KEYS[1], unpack(due))
end
return due
