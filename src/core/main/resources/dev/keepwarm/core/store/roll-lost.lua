-- Begins a new epoch with only the caches, if a tag whose index is not whole is on the roll.
-- KEYS: roll
-- ARGV: tag
-- Replies: {}
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function int(number) return string.format('%d', number) end
local function score(member) return tonumber(redis.call('ZSCORE', KEYS[1], member)) or 0 end
local epoch = -score('epoch')
if epoch > 0 and score(redis.sha1hex(ARGV[1])) > now then
  local old, life = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', '(0', 'WITHSCORES'), redis.call('PTTL', KEYS[1])
  redis.call('DEL', KEYS[1])
  for i = 1, #old, 2 do
    if string.sub(old[i], 1, 6) == 'cache:' then
      redis.call('ZADD', KEYS[1], old[i + 1], old[i])
    end
  end
  redis.call('ZADD', KEYS[1], int(-math.max(now, epoch + 1)), 'epoch')
  redis.call('PEXPIRE', KEYS[1], int(math.max(1, life)))
end
return {}
