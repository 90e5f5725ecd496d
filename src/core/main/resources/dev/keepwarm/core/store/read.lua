-- Reads a value, unless it is larger than the caller has room for.
-- KEYS: value
-- ARGV: the most bytes
-- Replies: {PTTL, size} and, if it fits, the value. The size is -1 if there is no string.
local value = redis.pcall('GET', KEYS[1])
if type(value) ~= 'string' then
  return {-2, -1}
end
return {redis.call('PTTL', KEYS[1]), #value, #value <= tonumber(ARGV[1]) and value or nil}
