-- Takes, extends or gives up the lease of the worker that has no Kafka. A worker that starts in its
-- holder's place takes it at once, as it could not have that folder if the holder lived.
-- KEYS: lease
-- ARGV: the caller as JSON (see SingleLease.Holder), lease ms (0: give it up)
-- Replies: {the holder}
local holder = redis.call('GET', KEYS[1])
if holder and cjson.decode(holder).place ~= cjson.decode(ARGV[1]).place then
  return {holder}
end
-- This comes first, because Redis exempts a script from maxmemory once it has written.
redis.call('DEL', KEYS[1])
if ARGV[2] ~= '0' then
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
end
return {ARGV[1]}
