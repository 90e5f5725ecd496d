-- Puts a hidden value back, unless its key has been written or invalidated. A bare DEL of a missing
-- key leaves no trace, so the value gets only the time that a load needs to replace it, and no proof.
-- KEYS: those of hide.lua
-- ARGV: token
-- Replies: {its PEXPIRETIME, or 0}
local held = redis.pcall('GET', KEYS[2]) == ARGV[1]
local value, expiry = redis.call('GET', KEYS[4]), string.format('%d', redis.call('PEXPIRETIME', KEYS[4]))
redis.call('DEL', KEYS[4], held and KEYS[2] or KEYS[4])
if not (held and value and redis.call('SET', KEYS[1], value, 'NX', 'PXAT', expiry)) then
  return {0}
end
redis.call('SET', KEYS[3], '1', 'PXAT', expiry)
return {tonumber(expiry)}
