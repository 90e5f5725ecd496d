-- Takes one of the fleet's values away: for good, or under the key's lock until show.lua.
-- KEYS: value, lock, the mark's own key, hiding place, the mark's hash
-- ARGV: to hide it, a token and the lease in ms
-- Replies: {1}, or {0} if the value is not the fleet's or its key is being loaded
local expiry = redis.call('PEXPIRETIME', KEYS[1])
if expiry <= 0 or expiry ~= findMark(KEYS[1], KEYS[3], KEYS[5], expiry) or (ARGV[1] and redis.call('PTTL', KEYS[2]) ~= -2) then
  return {0}
end
local value = ARGV[1] and redis.call('GET', KEYS[1])
-- This comes first, because Redis exempts a script from maxmemory once it has written.
redis.call('DEL', KEYS[1])
dropMark(KEYS[1], KEYS[3], KEYS[5])
if value then
  redis.call('SET', KEYS[4], value, 'PX', math.min(ARGV[2], expiry - redis.call('TIME')[1] * 1000))
  redis.call('SET', KEYS[2], ARGV[1], 'PX', ARGV[2])
end
return {1}
