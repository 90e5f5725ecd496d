-- Finds what the fleet noted when it loaded a value, and with more arguments renews that value.
-- The note is in the fleet's mark, after the value's SHA-1. It holds only while the two expire together.
-- KEYS: value, failure marker, the fleet's mark
-- ARGV: none to look. To test the value too: its PEXPIRETIME, how its note must begin, and the earliest load.
--       To renew it, also: its new PEXPIRETIME, its longest life in ms, and 1 if the cache is watched
-- Replies: {} if there is no such value, or {PEXPIRETIME, PTTL, the note or, after a test, the size}
local expiry = redis.call('PEXPIRETIME', KEYS[1])
local mark = expiry > 0 and redis.call('PEXPIRETIME', KEYS[3]) == expiry and redis.call('GET', KEYS[3])
-- A grace, or a SET with KEEPTTL, may have left the expiry as it was.
if not mark or #mark < 40 or redis.call('HGET', KEYS[2], 'graced') then
  return {}
end
if not ARGV[1] then
  return {expiry, redis.call('PTTL', KEYS[1]), string.sub(mark, 41)}
end
if expiry ~= tonumber(ARGV[1]) or string.sub(mark, 41, 40 + #ARGV[2]) ~= ARGV[2]
    or tonumber(string.match(mark, '^"at":(%d+)', 41 + #ARGV[2]) or 0) < tonumber(ARGV[3]) then
  return {}
end
local value = redis.pcall('GET', KEYS[1])
if type(value) ~= 'string' or redis.sha1hex(value) ~= string.sub(mark, 1, 40) then
  redis.call('DEL', KEYS[3])
  return {}
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if ARGV[4] then
  expiry = math.min(tonumber(ARGV[4]), now + ARGV[5])
  local at = string.format('%d', expiry)
  if ARGV[6] == '1' and type(redis.pcall('OBJECT', 'FREQ', KEYS[1])) == 'number' then
    -- As in write.lua.
    redis.call('SET', KEYS[3], mark, 'PXAT', at)
    redis.call('DEL', KEYS[1])
    redis.call('SET', KEYS[1], value, 'PXAT', at)
  else
    redis.call('PEXPIREAT', KEYS[1], at)
    redis.call('PEXPIREAT', KEYS[3], at)
  end
end
return expiry > now and {expiry, expiry - now, #value + #mark + #KEYS[1] + #KEYS[3]} or {}
