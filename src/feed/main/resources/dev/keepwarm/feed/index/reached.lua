-- Tells a new reader where to resume.
-- KEYS: epoch record
-- ARGV: the server
-- Replies: {the position that the epoch has reached there, or -1}
local record = redis.call('HMGET', KEYS[1], 'server', 'position')
return {record[1] == ARGV[1] and tonumber(record[2]) or -1}
