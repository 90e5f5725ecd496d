-- Removes a value that is still there, unless it has no TTL. Its lock stays, as an expired key may be loading again.
-- KEYS: value
-- ARGV: none
-- Replies: {}
if redis.call('PTTL', KEYS[1]) >= 0 and type(redis.pcall('GET', KEYS[1])) == 'string' then
  redis.call('DEL', KEYS[1])
end
return {}
