-- Takes, keeps or gives up the right to read one feed.
-- KEYS: lease
-- ARGV: the caller, the lease in ms, and what the caller does: 'wait' for the lease, 'read' once it
--       covers its caches, 'leave', or only 'look'
-- Replies: {holder or '', 1 if the holder covers its caches, 1 if another waits}
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local ends = string.format('%d', now + ARGV[2])
local lease = redis.call('HMGET', KEYS[1], 'holder', 'until', 'reading', 'waitedUntil')
local holder = (tonumber(lease[2]) or 0) > now and lease[1] or ''
local reading = holder ~= '' and lease[3] == '1'
-- This comes first, because Redis exempts a script from maxmemory once it has written.
redis.call('HDEL', KEYS[1], '')
if ARGV[3] == 'leave' and holder == ARGV[1] then
  redis.call('HDEL', KEYS[1], 'until')
  holder, reading = '', false
elseif ARGV[3] == 'wait' or ARGV[3] == 'read' then
  if holder == '' or holder == ARGV[1] then
    holder, reading = ARGV[1], ARGV[3] == 'read'
    redis.call('HSET', KEYS[1], 'holder', holder, 'until', ends, 'reading', reading and 1 or 0)
  else
    redis.call('HSET', KEYS[1], 'waitedUntil', ends)
  end
  redis.call('PEXPIRE', KEYS[1], ARGV[2])
end
return {holder, reading and 1 or 0, (tonumber(lease[4]) or 0) > now and 1 or 0}
