-- Takes off the keys that find.lua gave, unless they have been listed again.
-- KEYS: epoch record, log, listings
-- ARGV: for each listing, its latest score at the time
-- Replies: {}
for i = 3, #KEYS do
  redis.call('ZREMRANGEBYSCORE', KEYS[i], '-inf', ARGV[i - 2])
end
return {}
