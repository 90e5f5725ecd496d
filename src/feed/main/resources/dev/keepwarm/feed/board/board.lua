-- The board of one application's database. Each change to it gets a sequence number, which is
-- Redis's time in microseconds, or one more than the last. A new id refutes every stamp.
-- KEYS: version (id and sequence number)
--       state (the fields that are used below, and 't ' .. relation: its status)
--       marks (by sequence number: 'w' .. relation, first wished for; 's' .. wish as JSON, last wished for;
--              't ' .. relation, status changed; 'b' .. relation, barred; 'c' .. relation, changed)
--       rows (token: the sequence number of its last change)
--       to publish, that reader's count of its own bulletins
-- ARGV: the step, an id for a new board, and then
--       pull: the id and the sequence number that the caller has
--       wish: wishes        ticket: nothing        bar: a ticket that was not served (0: none), relations
--       publish: a Bulletin as JSON, tokens
-- Replies: see each step
local MAX_ROWS, MAX_MARKS, SILENT_MS, KEPT_MS = 50000, 20000, 2000, 7 * 86400000
local function int(number) return string.format('%d', number) end
local function get(field) return redis.call('HGET', KEYS[2], field) end
local function number(field) return tonumber(get(field)) or 0 end
local time = redis.call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)
local seq

local function mark(set, member)
  seq = seq or int(math.max(number('seq') + 1, micros))
  redis.call('ZADD', set, seq, member)
end

-- Redis exempts a script from maxmemory once it has written, and a lost change would be worse.
local function write()
  redis.call('HDEL', KEYS[2], '')
end

local function begin()
  redis.call('DEL', KEYS[4])
  redis.call('HSET', KEYS[2], 'id', ARGV[2], 'floor', 0)
  redis.call('ZADD', KEYS[4], '+inf', '')
  mark(KEYS[3], '')
  for _, member in ipairs(redis.call('ZRANGEBYSCORE', KEYS[3], '-inf', int(micros - 1000 * KEPT_MS))) do
    local wish = string.sub(member, 1, 1) == 's' and cjson.decode(string.sub(member, 2))
    if wish then
      redis.call('ZREM', KEYS[3], member, #wish == 1 and 'w' .. wish[1] or member)
    end
  end
end

local function finish(reply)
  if seq then
    redis.call('HSET', KEYS[2], 'seq', seq)
    redis.call('SET', KEYS[1], get('id') .. ' ' .. seq)
    for i = 1, 4 do
      redis.call('PEXPIRE', KEYS[i], KEPT_MS)
    end
  end
  return reply
end

-- If a part has been evicted, the rest proves nothing.
if redis.call('EXISTS', KEYS[1], KEYS[2], KEYS[3], KEYS[4]) < 4 then
  redis.call('DEL', KEYS[2], KEYS[3])
  begin()
  finish()
end

if ARGV[1] == 'pull' then
  -- {id, sequence number, time in ms, floor, proven at, ticket served, ticket not served, marks, rows, statuses}
  local state = redis.call('HMGET', KEYS[2], 'id', 'seq', 'floor', 'provenAt', 'served', 'unserved')
  local from = state[1] == ARGV[3] and '(' .. ARGV[4] or '-inf'
  local marks, statuses = redis.call('ZRANGEBYSCORE', KEYS[3], from, '+inf', 'WITHSCORES'), {}
  for i = 1, #marks, 2 do
    if string.sub(marks[i], 1, 1) == 't' then
      statuses[#statuses + 1] = get(marks[i]) or ''
    end
  end
  return {state[1], tonumber(state[2]), now, tonumber(state[3]), tonumber(state[4]) or 0, tonumber(state[5]) or 0,
    tonumber(state[6]) or 0, marks, redis.call('ZRANGEBYSCORE', KEYS[4], from, '(+inf', 'WITHSCORES'), statuses}
end

write()
if ARGV[1] == 'ticket' then
  -- {the ticket}
  local ticket = math.max(number('ticket') + 1, micros)
  redis.call('HSET', KEYS[2], 'ticket', int(ticket))
  return {ticket}
end

if ARGV[1] == 'wish' then
  for i = 3, #ARGV do
    if redis.call('ZCARD', KEYS[3]) < MAX_MARKS or redis.call('ZSCORE', KEYS[3], 's' .. ARGV[i]) then
      local first = 'w' .. cjson.decode(ARGV[i])[1]
      if not redis.call('ZSCORE', KEYS[3], first) then
        mark(KEYS[3], first)
      end
      mark(KEYS[3], 's' .. ARGV[i])
    end
  end
  return finish({})
end

if ARGV[1] == 'bar' then
  redis.call('HSET', KEYS[2], 'unserved', int(math.max(number('unserved'), ARGV[3])))
  for i = 4, #ARGV do
    mark(KEYS[3], 'b' .. ARGV[i])
  end
  return finish({})
end

-- Any reader's changes count. Only the one in charge proves values and serves tickets.
-- {1 if this reader is in charge}
local news = cjson.decode(ARGV[3])
local gap = (tonumber(redis.call('GET', KEYS[5])) or 0) ~= news.turn
redis.call('SET', KEYS[5], news.turn + 1, 'PX', 600000)
local inCharge = get('reader') == news.reader
local described = type(news.statuses) == 'table'
if described and not inCharge then
  local continues = get('server') == news.server and number('position') >= news.from
  inCharge = math.abs(now - number('heardAt')) > SILENT_MS or (continues and not news.wasInCharge)
  gap = gap or (inCharge and not continues)
end
if gap then
  begin()
end

for _, relation in ipairs(news.changed) do
  mark(KEYS[3], 'c' .. relation)
end
for _, relation in ipairs(news.barred) do
  mark(KEYS[3], 'b' .. relation)
end
for i = 4, #ARGV do
  mark(KEYS[4], ARGV[i])
end
local excess = redis.call('ZCARD', KEYS[4]) - MAX_ROWS
if excess > 0 then
  local last = excess + MAX_ROWS / 10
  local floor = int(redis.call('ZRANGE', KEYS[4], last, last, 'WITHSCORES')[2])
  redis.call('ZREMRANGEBYSCORE', KEYS[4], '-inf', floor)
  redis.call('HSET', KEYS[2], 'floor', floor)
end

if inCharge and news.position >= 0 then
  redis.call('HSET', KEYS[2], 'reader', news.reader, 'server', news.server, 'position', int(news.position),
    'heardAt', int(now), 'served', int(math.max(number('served'), news.ticket)))
end
if inCharge and described then
  local fields = redis.call('HGETALL', KEYS[2])
  local held = {}
  for i = 1, #fields, 2 do
    local relation = string.match(fields[i], '^t (.*)')
    if relation then
      held[relation] = fields[i + 1]
      news.statuses[relation] = news.statuses[relation] or ''
    end
  end
  for relation, status in pairs(news.statuses) do
    if (held[relation] or '') ~= status then
      redis.call('HSET', KEYS[2], 't ' .. relation, status)
      mark(KEYS[3], 't ' .. relation)
      mark(KEYS[3], 'b' .. relation)
    end
  end
  redis.call('HSET', KEYS[2], 'provenAt', int(news.at))
  for i = 1, 4 do
    redis.call('PEXPIRE', KEYS[i], KEPT_MS)
  end
end
return finish({inCharge and 1 or 0})
