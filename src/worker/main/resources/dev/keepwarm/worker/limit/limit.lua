-- Posts an origin's limit, unless another worker leads. A leader that stops posting loses the lead.
-- KEYS: the limit in force
-- ARGV: worker, lease ms, slots, cause, reason
-- Replies: {} if this worker leads, or the leader's {slots, cause, reason}
local posted = redis.call('HMGET', KEYS[1], 'by', 'limit', 'cause', 'reason')
if posted[1] and posted[1] ~= ARGV[1] then
  return {tonumber(posted[2]), posted[3], posted[4]}
end
redis.call('HSET', KEYS[1], 'by', ARGV[1], 'limit', ARGV[3], 'cause', ARGV[4], 'reason', ARGV[5])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return {}
