-- Leases one of an origin's slots and books its start time. Processes are served in turn.
-- KEYS: slots (token: lease end), queue (process: arrival), seen (process: end of patience), pace
-- ARGV: token, process, lease ms, slots in all, microseconds between loads, longest wait in ms
-- Replies: {'taken', microseconds to wait before loading}  {'full'}  {'paused', ms left}
local time = redis.call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)
local token, process, lease, gap = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[5])
local function int(number) return string.format('%d', number) end
local function keep(key, ms)
  if redis.call('PTTL', key) < ms then redis.call('PEXPIRE', key, int(ms)) end
end

local pace = redis.call('HMGET', KEYS[4], 'pausedUntil', 'next')
if pace[1] and tonumber(pace[1]) > now then
  return {'paused', pace[1] - now}
end
local wait = math.max(0, (tonumber(pace[2]) or 0) - micros)
if redis.call('ZSCORE', KEYS[1], token) then
  return {'taken', math.max(0, wait - gap)}
end

redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', int(now))
local ahead = redis.call('ZCARD', KEYS[2])
if ahead > 0 then
  for _, gone in ipairs(redis.call('ZRANGEBYSCORE', KEYS[3], '-inf', int(now))) do
    redis.call('ZREM', KEYS[2], gone)
    redis.call('ZREM', KEYS[3], gone)
  end
  ahead = redis.call('ZRANK', KEYS[2], process) or redis.call('ZCARD', KEYS[2])
end

if redis.call('ZCARD', KEYS[1]) + ahead >= tonumber(ARGV[4]) or wait > ARGV[6] * 1000 then
  redis.call('ZADD', KEYS[2], 'NX', int(micros), process)
  redis.call('ZADD', KEYS[3], int(now + 200), process)
  keep(KEYS[2], lease)
  keep(KEYS[3], lease)
  return {'full'}
end

redis.call('ZADD', KEYS[1], int(now + lease), token)
keep(KEYS[1], lease)
if redis.call('ZREM', KEYS[2], process) == 1 then
  redis.call('ZREM', KEYS[3], process)
end
if gap > 0 then
  redis.call('HSET', KEYS[4], 'next', int(micros + wait + gap))
  keep(KEYS[4], math.ceil((wait + gap) / 1000))
end
return {'taken', wait}
