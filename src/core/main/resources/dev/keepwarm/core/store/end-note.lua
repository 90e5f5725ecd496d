-- Notes when a tagged value should be gone.
-- KEYS: its cache's ends (key: that time in ms)
-- ARGV: key, ms from now, ms to keep the note after that
-- Replies: {}
local time = redis.call('TIME')
redis.call('ZADD', KEYS[1], string.format('%d', time[1] * 1000 + time[2] / 1000 + ARGV[2]), ARGV[1])
redis.call('PEXPIRE', KEYS[1], string.format('%d', math.max(ARGV[2] + ARGV[3], redis.call('PTTL', KEYS[1]))))
return {}
