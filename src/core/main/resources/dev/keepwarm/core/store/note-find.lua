-- Finds what the fleet noted when it loaded a value.
-- KEYS: value, failure marker, the mark's own key, its hash
-- ARGV: none
-- Replies: {} if there is no such value, or {PEXPIRETIME, PTTL, 1 if the note is packed, the note}
local expiry = redis.call('PEXPIRETIME', KEYS[1])
local marked, field = findMark(KEYS[1], KEYS[3], KEYS[4], expiry)
-- A grace may have left the expiry as it was.
if expiry <= 0 or marked ~= expiry or redis.call('HGET', KEYS[2], 'graced') then
  return {}
end
local note = field and string.sub(field, 23) or string.sub(redis.call('GET', KEYS[3]), 41)
return note == '' and {} or {expiry, redis.call('PTTL', KEYS[1]), field and 1 or 0, note}
