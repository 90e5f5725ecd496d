-- Invalidates a key, or puts a value. Deleting the lock fences any load in flight.
-- A value or a lock that is not a string is the application's, and is left alone.
-- KEYS: value, lock, absent marker, failure marker
-- ARGV: to invalidate, the grace in ms (0: none); to put, TTL ms (0: none) and value
-- Replies: {1}, {2} if the value lives on in its grace, or {0} if it is not a string
local function isForeign(key)
  return type(redis.pcall('GET', key)) == 'table'
end

if isForeign(KEYS[1]) then
  return {0}
end

-- The SET comes first, because Redis exempts a script from maxmemory once it has written.
local written = ARGV[2]
  and redis.pcall('SET', KEYS[1], ARGV[2], unpack(ARGV[1] == '0' and {} or {'PX', ARGV[1]}))
local graced = not written and ARGV[1] ~= '0' and redis.call('EXISTS', KEYS[1]) == 1
if graced then
  redis.call('PEXPIRE', KEYS[1], ARGV[1], 'LT')
elseif not written or written.err then
  redis.call('DEL', KEYS[1])
end
if not isForeign(KEYS[2]) then
  redis.call('DEL', KEYS[2])
end
redis.call('DEL', KEYS[3], KEYS[4])
if graced then
  redis.call('HSET', KEYS[4], 'v', 1, 'graced', string.format('%d', redis.call('PEXPIRETIME', KEYS[1])))
  redis.call('PEXPIRE', KEYS[4], math.max(1, redis.call('PTTL', KEYS[1])))
  return {2}
end
return written and written.err and written or {1}
