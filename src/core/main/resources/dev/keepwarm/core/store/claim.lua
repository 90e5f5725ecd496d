-- Check, then lock. Run twice, it grants the same token the same lock. A value in its grace is due.
-- A reader that overtakes gets the holder's token. The first of them to write wins, and an invalidation voids both.
-- KEYS: value, lock, absent marker, failure marker
-- ARGV: token ('' only looks), lease ms, the PTTL at or under which a value is due,
--       the PEXPIRETIME of a value or absent marker that is due anyhow (0: none), role,
--       and for a rebuilder, for how many ms to remember a key of another type after it has gone,
--       the stale window in ms;
--       for a reader that overtakes, for how many ms no other may do so after it (0: it does not)
-- Role: 'loader' and 'waiter' are readers with and without a loader, 'bulk' is one that loads
--       several keys at once, and 'rebuilder' is a worker.
-- Replies: {'present', pttl, expiry, value}  {'absent', pttl, expiry}  {'failed', error}
--          {'locked', lock pttl}  {'vacant'}  {'acquired', expiry, digest, time ms, token}
--          {'foreign'} if the value or the lock is not a string, and so is the application's
local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local token, role = ARGV[1], ARGV[5]
local due = tonumber(ARGV[4])
local holder = redis.pcall('GET', KEYS[2])
local expiry = redis.call('PEXPIRETIME', KEYS[1])
local value
-- A GET would pass for a reader's.
local kind = expiry > 0 and role == 'rebuilder' and redis.pcall('TYPE', KEYS[1]).ok
if kind then
  value = kind == 'string' or {}
else
  value = expiry ~= -2 and redis.pcall('GET', KEYS[1])
end

if type(value) == 'table' and role == 'rebuilder' then
  -- Once it expires, nothing else would show that the application wants this name.
  redis.call('HSET', KEYS[4], 'v', 1, 'foreign', 1)
  redis.call('PEXPIRE', KEYS[4], math.max(0, redis.call('PTTL', KEYS[1])) + ARGV[6])
end
if type(value) == 'table'
    or (expiry == -2 and role == 'rebuilder' and redis.call('HGET', KEYS[4], 'foreign')) then
  return {'foreign'}
end

if holder ~= token or token == '' then
  local notes = expiry ~= -2 and redis.call('HMGET', KEYS[4], 'graced', 'firm')
  if expiry == -2 then
    local absent = redis.call('PEXPIRETIME', KEYS[3])
    if absent > 0 and absent ~= due then
      return {'absent', redis.call('PTTL', KEYS[3]), absent}
    end
  elseif expiry ~= due and expiry ~= tonumber(notes[1]) then
    -- A firm value was stored without the stale window, so all of its life is fresh.
    local pttl = redis.call('PTTL', KEYS[1]) + (expiry == tonumber(notes[2]) and ARGV[7] or 0)
    if role == 'rebuilder' then
      if pttl > tonumber(ARGV[3]) then
        return {'present', pttl, expiry, ''}
      end
    elseif pttl == -1 or pttl > tonumber(ARGV[3]) then
      return {'present', pttl, expiry, value}
    end
  end

  -- Neither a worker's failure nor a batch's stops a reader whose own loader may well work.
  if role ~= 'rebuilder' then
    local failure = redis.call('HMGET', KEYS[4], 'retryAt', 'by', 'error')
    if failure[1] and (role == 'waiter' or failure[2] == 'loader' or failure[2] == role) and now() < tonumber(failure[1]) then
      return {'failed', failure[3]}
    end
  end

  if type(holder) == 'table' then
    return {'foreign'}
  end
  if holder and (ARGV[8] == '0' or now() < tonumber(redis.call('HGET', KEYS[4], 'overtakenUntil') or 0)) then
    return {'locked', redis.call('PTTL', KEYS[2])}
  end
  if token == '' then
    return {'vacant'}
  end
  if holder then
    token = holder
    redis.call('HSET', KEYS[4], 'v', 1, 'overtakenUntil', string.format('%d', now() + ARGV[8]))
    redis.call('PEXPIRE', KEYS[4], math.max(ARGV[8], redis.call('PTTL', KEYS[4])))
  end
  redis.call('SET', KEYS[2], token, 'PX', ARGV[2])
end


-- A value without a TTL has no expiry to tell it from its replacement.
return {'acquired', expiry, expiry == -1 and redis.sha1hex(value) or '', now(), token}
