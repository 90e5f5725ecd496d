-- Logs changed tokens for the loads in flight, and gives the keys that are listed under them.
-- KEYS: epoch record, log, listings
-- ARGV: the most tokens to log, the number of keys after which it stops
-- Replies: {how many listings it has read, and for each that has keys {its number from 0, its latest score, keys}}
local count = tonumber(redis.call('HGET', KEYS[2], 'count'))
if count and count > tonumber(ARGV[1]) then
  redis.call('DEL', KEYS[2])
  count = nil
elseif count then
  count = count + #KEYS - 2
  -- This comes first, because Redis exempts a script from maxmemory once it has written.
  redis.call('HDEL', KEYS[2], 'count')
  redis.call('HSET', KEYS[2], 'count', count)
end
local reply, keys = {0}, 0
for i = 3, #KEYS do
  if count then
    redis.call('HSET', KEYS[2], KEYS[i], count)
  end
  local listed = redis.call('ZRANGEBYSCORE', KEYS[i], '-inf', '+inf')
  if #listed > 0 then
    local found = {i - 3, tonumber(redis.call('ZSCORE', KEYS[i], listed[#listed]))}
    for _, key in ipairs(listed) do
      found[#found + 1] = key
    end
    reply[#reply + 1] = found
    keys = keys + #listed
  end
  reply[1] = i - 2
  if keys >= tonumber(ARGV[2]) then
    break
  end
end
return reply
