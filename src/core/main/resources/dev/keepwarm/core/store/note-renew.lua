-- Renews those of some values that are as their loads left them. It stops early once it has read enough bytes.
-- KEYS: the values, then their failure markers, their marks' own keys, and their marks' hashes
-- ARGV: 1 if the cache is watched; for each value, packed: its PEXPIRETIME, the earliest load, when it was right, and
--       its new life in ms (0: only test it); then each value's basis
-- Replies: {time ms}, and for each value that it came to its PEXPIRETIME and its bytes with its mark's, or 0 and 0
local call, sub, count = redis.call, string.sub, #KEYS / 4
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local anyMarker = call('EXISTS', unpack(KEYS, count + 1, 2 * count)) > 0
local isLfu
local room = 262144

-- The digest of the bytes that were loaded, when, and on what basis.
local function noted(field, mark)
  if field then
    local _, digest, at = struct.unpack(PACKED, field)
    return digest, at, sub(field, 34)
  end
  local read, note = pcall(cjson.decode, sub(mark, 41))
  return sub(mark, 1, 16), read and tonumber(note.at) or 0, read and note.v == 1 and note.basis
end

local function renew(i)
  local key, own, shared = KEYS[i], KEYS[2 * count + i], KEYS[3 * count + i]
  local expiry, earliest, rightAt, life = struct.unpack('>I6I6I6I6', ARGV[2], 24 * i - 23)
  local marked, field = findMark(key, own, shared, expiry)
  -- A grace, or a SET with KEEPTTL, may have left the expiry as it was.
  if marked ~= expiry or call('PEXPIRETIME', key) ~= expiry
      or (anyMarker and call('HGET', KEYS[count + i], 'graced')) then
    return 0, 0
  end
  local mark = not field and call('GET', own)
  local digest, at, basis = noted(field, mark)
  if basis ~= ARGV[2 + i] or at < earliest then
    return 0, 0
  end
  local value = redis.pcall('GET', key)
  room = room - #value
  if type(value) ~= 'string' or sub(redis.sha1hex(value), 1, 16) ~= digest then
    dropMark(key, own, shared)
    return 0, 0
  end
  local renewed = life == 0 and expiry or math.min(rightAt, now) + life
  if life > 0 then
    local text = string.format('%d', renewed)
    if isLfu == nil then
      isLfu = ARGV[1] == '1' and type(redis.pcall('OBJECT', 'FREQ', key)) == 'number'
    end
    if isLfu then
      -- As in write.lua.
      call('SET', own, mark or '1', 'PXAT', text)
      call('DEL', key, field and own or key)
      call('SET', key, value, 'PXAT', text)
    else
      call('PEXPIREAT', key, text)
    end
    if field then
      putField(key, shared, renewed, sub(field, 7), expiry)
    else
      call('PEXPIREAT', own, text)
    end
  end
  if renewed <= now then
    return 0, 0
  end
  -- Redis needs about 100 bytes for a key, beside its name and its value.
  return renewed, 100 + #key + #value + (field and #key + #field or 100 + #own + #mark)
end

local reply = {now}
for i = 1, count do
  reply[2 * i], reply[2 * i + 1] = renew(i)
  if room <= 0 then
    break
  end
end
return reply
