-- Tells a load what its cache's reader goes by, and keeps the log of changed tokens for it.
-- KEYS: epoch record, log (a listing's name: the count at its last change; 'id'; 'count')
-- ARGV: ms to keep the log (0: it needs none), an id for a new log
-- Replies: {} if no reader follows the cache, or {epoch, plan, server, the log's id and count}
local record = redis.call('HMGET', KEYS[1], 'epoch', 'plan', 'server')
if not record[1] then
  return {}
end
record[4] = 'closed 0'
if ARGV[1] ~= '0' then
  local log = redis.call('HMGET', KEYS[2], 'id', 'count')
  if not log[1] then
    log = {ARGV[2], 0}
    redis.call('HSET', KEYS[2], 'id', ARGV[2], 'count', 0)
  end
  redis.call('PEXPIRE', KEYS[2], math.max(ARGV[1], redis.call('PTTL', KEYS[2])))
  record[4] = log[1] .. ' ' .. log[2]
end
return record
