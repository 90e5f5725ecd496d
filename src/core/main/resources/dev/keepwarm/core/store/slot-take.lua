-- Leases some of an origin's slots and books their start times. Processes are served in turn.
-- KEYS: slots (token: lease end), queue (process: arrival), seen (process: end of patience), pace, the limit in force
-- ARGV: process, lease ms, the most slots in all, microseconds between loads, longest wait in ms,
--       the caller's round trip in ms, then a token for each slot wanted (none leaves the queue)
-- Replies: {ms of pause left, processes that want slots, slots in all, slots leased,
--           then for each token that was granted the microseconds to wait before loading}
local time = redis.call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)
local process, lease, gap, trip = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[4]), tonumber(ARGV[6])
local wanted = #ARGV - 6
local limit = math.min(tonumber(ARGV[3]), tonumber(redis.call('HGET', KEYS[5], 'limit') or ARGV[3]))

local function int(number) return string.format('%d', number) end

local function keep(key, ms)
  if redis.call('PTTL', key) < ms then redis.call('PEXPIRE', key, int(ms)) end
end

local function leave(who)
  redis.call('ZREM', KEYS[2], who)
  redis.call('ZREM', KEYS[3], who)
end

local pace = redis.call('HMGET', KEYS[4], 'pausedUntil', 'next')
if pace[1] and tonumber(pace[1]) > now then
  return {pace[1] - now, 1, limit, 0}
end
local wait = math.max(0, (tonumber(pace[2]) or 0) - micros)

for _, gone in ipairs(redis.call('ZRANGEBYSCORE', KEYS[3], '-inf', int(now))) do
  leave(gone)
end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', int(now))
local queued, place = redis.call('ZCARD', KEYS[2]), redis.call('ZRANK', KEYS[2], process)
local reply = {0, place and queued or queued + 1, limit, redis.call('ZCARD', KEYS[1])}

-- Run twice, it grants the same tokens again.
while #reply - 4 < wanted and redis.call('ZSCORE', KEYS[1], ARGV[#reply + 3]) do
  reply[#reply + 1] = math.max(0, wait - gap)
end
if #reply > 4 then
  return reply
end

local free = limit - reply[4]
local share = free > (place or queued) and math.max(1, math.floor(free / reply[2])) or 0
for i = 1, math.min(wanted, share) do
  -- Past the first, only the starts that would pass before the caller can ask again are booked.
  if wait > 1000 * (i == 1 and tonumber(ARGV[5]) or trip + 1) then
    break
  end
  redis.call('ZADD', KEYS[1], int(now + lease), ARGV[6 + i])
  reply[#reply + 1] = wait
  wait = wait + gap
end

local granted = #reply - 4
reply[4] = reply[4] + granted
if granted > 0 then
  keep(KEYS[1], lease)
  if gap > 0 then
    redis.call('HSET', KEYS[4], 'next', int(micros + wait))
    keep(KEYS[4], math.ceil(wait / 1000))
  end
end
if place and (granted > 0 or wanted == 0) then
  leave(process)
end
if granted < wanted then
  redis.call('ZADD', KEYS[2], 'NX', int(micros), process)
  redis.call('ZADD', KEYS[3], int(now + 200 + 2 * trip), process)
  keep(KEYS[2], lease)
  keep(KEYS[3], lease)
end
return reply
