-- Puts tags on the roll, if there is one, and drops some that have expired.
-- KEYS: roll
-- ARGV: the listing's life in ms, tags
-- Replies: {a 1 or 0 for each tag, as one text: whether this is its first listing}
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function int(number) return string.format('%d', number) end
local function score(member) return tonumber(redis.call('ZSCORE', KEYS[1], member)) or 0 end
if score('epoch') == 0 then
  return {''}
end
-- This comes first, because Redis exempts a script from maxmemory once it has written.
redis.call('ZREM', KEYS[1], '')
local first = ''
for i = 2, #ARGV do
  local tag = redis.sha1hex(ARGV[i])
  local listedUntil = score(tag)
  first = first .. (listedUntil > now and '0' or '1')
  redis.call('ZADD', KEYS[1], int(math.max(listedUntil, now + ARGV[1])), tag)
end
local expired = redis.call('ZRANGEBYSCORE', KEYS[1], 0, int(now), 'LIMIT', 0, 2 * #ARGV)
if #expired > 0 then
  redis.call('ZREM', KEYS[1], unpack(expired))
end
redis.call('PEXPIRE', KEYS[1], int(math.max(ARGV[1], redis.call('PTTL', KEYS[1]))))
return {first}
