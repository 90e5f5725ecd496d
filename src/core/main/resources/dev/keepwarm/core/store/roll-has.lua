-- Says whether a tag should have an index. roll-caches.lua describes the roll.
-- KEYS: roll
-- ARGV: tag
-- Replies: {1 if there is a roll, 1 if the tag is on it}
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function score(member) return tonumber(redis.call('ZSCORE', KEYS[1], member)) or 0 end
return {score('epoch') < 0 and 1 or 0, score(redis.sha1hex(ARGV[1])) > now and 1 or 0}
