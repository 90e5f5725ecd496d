-- Is put before each script that uses the fleet's marks. A mark has the expiry that the fleet gave a value, which any
-- other write changes, and for a value that may be renewed a note. It stands in one of two places:
--   a key of its own, which expires with the value, and holds '1' or the value's SHA-1 and the note as JSON;
--   a field named as the value, in a hash that many values share: the expiry, the start of the SHA-1, and the note.
-- The second takes a third of the memory, and is for notes that are short. Where values cannot share a hash, the
-- mark's own key is given in its place.
local PACKED, HOUR = '>I6c16I6', 3600000

-- The PEXPIRETIME in a value's mark, and the field if that is where it is. Either mark may be an earlier value's.
local function findMark(key, own, shared, expiry)
  local field = shared ~= own and redis.call('HGET', shared, key)
  local marked = field and struct.unpack('>I6', field)
  if marked == expiry then
    return marked, field
  end
  local alone = redis.call('PEXPIRETIME', own)
  return alone < 0 and marked or alone
end

local function dropMark(key, own, shared)
  redis.call('DEL', own)
  if shared ~= own then
    redis.call('HDEL', shared, key)
  end
end

-- The hash lasts until the end of the hour in which its last value expires.
local function putField(key, shared, expiry, rest, before)
  redis.call('HSET', shared, key, struct.pack('>I6', expiry) .. rest)
  local hour = math.floor(expiry / HOUR)
  if not before or hour > math.floor(before / HOUR) then
    local at = (hour + 1) * HOUR
    if redis.call('PEXPIRETIME', shared) < at then
      redis.call('PEXPIREAT', shared, string.format('%d', at))
    end
  end
end
