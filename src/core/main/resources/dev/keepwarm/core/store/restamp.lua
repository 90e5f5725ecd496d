-- Replaces a value's stamp by a later form of it, and may renew the value. The two must still expire together.
-- KEYS: value, stamp
-- ARGV: the stamp as it was read, its later form, the new TTL in ms (0: as it is)
-- Replies: {the value's PTTL, or -2 if nothing was done}
local expiry = redis.call('PEXPIRETIME', KEYS[1])
if expiry <= 0 or redis.call('PEXPIRETIME', KEYS[2]) ~= expiry or redis.call('GET', KEYS[2]) ~= ARGV[1] then
  return {-2}
end
redis.call('SET', KEYS[2], ARGV[2], 'KEEPTTL')
if ARGV[3] ~= '0' then
  redis.call('PEXPIRE', KEYS[1], ARGV[3], 'GT')
  redis.call('PEXPIREAT', KEYS[2], string.format('%d', redis.call('PEXPIRETIME', KEYS[1])))
end
return {redis.call('PTTL', KEYS[1])}
