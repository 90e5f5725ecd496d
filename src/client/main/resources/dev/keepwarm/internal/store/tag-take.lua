-- Hands out a tag's keys a page at a time. The index is first set aside whole, so keys that are stored
-- meanwhile start a new one. A key leaves only once it has been invalidated, so a crash loses nothing:
-- the next caller finishes what is set aside before it starts on its own.
-- KEYS: index, the index that is set aside
-- ARGV: '1' if the caller has had its turn to set the index aside, the page's size,
--       then each key and score of the last page
-- Replies: {1 if it has had its turn now, then each key and score}. It is done with its turn and no keys.
for i = 3, #ARGV, 2 do
  if redis.call('ZSCORE', KEYS[2], ARGV[i]) == ARGV[i + 1] then
    redis.call('ZREM', KEYS[2], ARGV[i])
  end
end
local hadTurn = ARGV[1] == '1'
if not hadTurn and redis.call('EXISTS', KEYS[2]) == 0 then
  hadTurn = true
  if redis.call('EXISTS', KEYS[1]) == 1 then
    redis.call('RENAME', KEYS[1], KEYS[2])
  end
end
local page = redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', '+inf', 'WITHSCORES', 'LIMIT', 0, ARGV[2])
table.insert(page, 1, hadTurn and 1 or 0)
return page
