-- Extends a cache's epoch, or begins a new one. Any reader may extend it whose stretch of the log
-- starts where the epoch has got to, or before. Run twice, it gives the same answer.
-- KEYS: epoch record
-- ARGV: the claim as JSON (see ReadIndex.Coverage), ms after which a silent reader is dead, ms to keep the record
-- Replies: {verdict, epoch, 1 if a listing may have been evicted, the table that is crowded or 0}
local function int(number) return string.format('%d', number) end
local claim = cjson.decode(ARGV[1])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local held = {}
local fields = redis.call('HGETALL', KEYS[1])
for i = 1, #fields, 2 do
  held[fields[i]] = fields[i + 1]
end
local function number(name) return tonumber(held[name]) or 0 end
-- The count of evictions at which the index last had every listing.
local whole = number('listedUntil') > now and claim.mended ~= claim.evicted and number('whole') or claim.evicted
local function reply(verdict, epoch)
  return {verdict, epoch, whole ~= claim.evicted and 1 or 0, number('crowdedUntil') > now and number('crowded') or 0}
end
local function write(...)
  -- This comes first, because Redis exempts a script from maxmemory once it has written.
  redis.call('HDEL', KEYS[1], 'at')
  redis.call('HSET', KEYS[1], 'at', int(now), 'whole', int(whole), ...)
  redis.call('PEXPIRE', KEYS[1], ARGV[3])
end

local same = held.stamp == claim.stamp
local own = held.epoch == claim.epoch
if held.epoch ~= claim.next then
  if same and (own or number('position') >= claim.from) then
    if whole ~= claim.evicted and claim.looked then
      write()
      return reply('EVICTED', held.epoch)
    end
    write('position', int(math.max(number('position'), claim.to)))
    return reply('EXTENDED', held.epoch)
  end
  if not own and math.abs(now - number('at')) < tonumber(ARGV[2]) then
    return reply(same and 'EARLY' or 'RIVAL', held.epoch)
  end
end
whole = claim.evicted
write('epoch', claim.next, 'stamp', claim.stamp, 'plan', claim.plan, 'server', claim.server, 'position', -1)
return reply('BEGUN', claim.next)
