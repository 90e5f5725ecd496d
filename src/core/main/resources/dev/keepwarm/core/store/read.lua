-- Reads values, apart from those that are larger than the caller has room for.
-- KEYS: the values
-- ARGV: the most bytes of each
-- Replies: for each, its PTTL and then the value or, if that does not fit, its size, which is -1 if there is no string
local reply, room = {}, tonumber(ARGV[1])
for i, key in ipairs(KEYS) do
  local value = redis.pcall('GET', key)
  if type(value) == 'string' then
    reply[2 * i - 1], reply[2 * i] = redis.call('PTTL', key), #value <= room and value or #value
  else
    reply[2 * i - 1], reply[2 * i] = -2, -1
  end
end
return reply
