-- Says who wrote a value. The fleet's mark has the expiry that it gave the value, which any other write changes.
-- KEYS: value, failure marker, the mark's own key, its hash
-- ARGV: the most bytes to send of another's value, and of the fleet's (0: do not read it, which would count as a use),
--       1 to ask whether Redis shares the value's object between keys, 2 when the key was last used
-- Replies: {time ms, PEXPIRETIME (-2 if it is not a string), 1 if it is the fleet's, 1 if it is shared, the value's start,
--           the start of the second of its last use in ms (0: unknown)}
local time = redis.call('TIME')
local expiry = redis.call('PEXPIRETIME', KEYS[1])
local own, shared, value, used = false, false, '', 0
if expiry > 0 then
  local mark = findMark(KEYS[1], KEYS[3], KEYS[4], expiry)
  own = mark == expiry
  if mark > expiry then
    local notes = redis.call('HMGET', KEYS[2], 'graced', 'uncut')
    own = expiry == tonumber(notes[1]) and mark == tonumber(notes[2])
  end
  local references = ARGV[3] == '1' and redis.pcall('OBJECT', 'REFCOUNT', KEYS[1])
  shared = type(references) == 'number' and references > 1000000
  local idle = ARGV[3] == '2' and redis.pcall('OBJECT', 'IDLETIME', KEYS[1])
  local state = type(idle) == 'number' and redis.pcall('INFO', 'persistence')
  -- No use is recorded while a child process saves.
  if type(state) == 'string' and not string.find(state, 'bgsave_in_progress:1') and not string.find(state, 'rewrite_in_progress:1') then
    used = (time[1] - idle) * 1000
  end
end
local most = tonumber(own and ARGV[2] or ARGV[1])
if expiry ~= -2 and most > 0 then
  value = redis.pcall('GET', KEYS[1])
  if type(value) == 'string' then
    value = string.sub(value, 1, most)
  else
    expiry, value = -2, ''
  end
end
return {time[1] * 1000 + math.floor(time[2] / 1000), expiry, own and 1 or 0, shared and 1 or 0, value, used}
