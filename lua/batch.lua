-- One call runs one daemon's batch of operations. The files of this folder are joined into one
-- script, in the Makefile's order; docs/design.md describes the keys. This part decides whether
-- the batch may run, and keeps the time, the fences and the daemons' signs of life.

local FORMAT = 1
local ID_DIGITS = 12 -- a session starts with its daemon's id
local DEAD_AFTER = 3000
local FORGOTTEN_AFTER = 3600000

-- As in src/store/store.h.
local OK, BUSY, QUEUED, CONFLICT, FULL, GONE, DENIED = 0, 1, 2, 3, 4, 5, 6
local CAPPED, REJOINED = 1, 2
-- As in src/redis/batch.h.
local RAN, LATE, BEHIND = 0, 1, 2

local call, find, format, match = redis.call, string.find, string.format, string.match
local tonumber, max, min = tonumber, math.max, math.min

-- After an ASK, Cluster lets a script declare only one key, so the others come first in ARGV.
local keys, argv = KEYS, ARGV
if #KEYS == 1 then
    local count = tonumber(ARGV[1])
    keys, argv = { KEYS[1], unpack(ARGV, 2, count) }, { unpack(ARGV, count + 1) }
end

-- ABSENT never exists. In Cluster, declaring it stops every batch while the slot is being moved,
-- when a lock and its queue may be on different nodes.
local STATE, ABSENT = keys[1], keys[2]
local ME, MY_NAME, PREFIX = argv[1], argv[2], argv[3]
local FIRST_OPERATION = 7

local time = call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = math.floor(now_us / 1000)

local last_fence
local patient_until -- after an outage, the other daemons get a moment to come back too
local memory_error -- set while Redis is out of memory
local brokers = {}

-- Lua's own conversion keeps only 14 digits.
local function digits(number)
    return format('%d', number)
end

-- Fences and queue tickets come from one counter, and double as times of grant and arrival.
local function next_fence()
    last_fence = last_fence + 1
    return last_fence
end

local function age_of(fence)
    return max(0, math.floor((now_us - fence) / 1000))
end

local function parse_broker(text)
    local serial, seen, patient, name = match(text, '^(%d+) (%d+) (%d+) (%S+)')
    return tonumber(serial), tonumber(seen), tonumber(patient), name
end

-- The daemon of a session, or false if it is unknown.
local function broker_of(session)
    local id = string.sub(session, 1, ID_DIGITS)
    if id == ME then
        brokers[id] = brokers[id] or { id = id, name = MY_NAME, is_alive = true }
    elseif brokers[id] == nil then
        local text = call('HGET', STATE, 'broker ' .. id)
        brokers[id] = false
        if text then
            local _, seen, _, name = parse_broker(text)
            local is_alive = now - seen < DEAD_AFTER or now < patient_until
            brokers[id] = { id = id, name = name, is_alive = is_alive }
        end
    end
    return brokers[id]
end

local function forget_old_brokers()
    local fields = call('HGETALL', STATE)
    for i = 1, #fields, 2 do
        local id = match(fields[i], '^broker (.*)')
        if id and now - select(2, parse_broker(fields[i + 1])) > FORGOTTEN_AFTER then
            call('HDEL', STATE, fields[i], 'mail ' .. id)
        end
    end
end

local function write_state(...)
    local result = redis.pcall('HSET', STATE, ...)
    if type(result) == 'table' and find(result.err, 'OOM', 1, true) then
        -- Redis lets a script that has written go on writing, which releases and renewals need.
        memory_error = result.err
        call('DEL', ABSENT)
        result = redis.pcall('HSET', STATE, ...)
    end
    return type(result) == 'table' and result
end

-- Batches run in the order sent, at most once, and not after their deadline. Returns the reply for
-- one that must not run; otherwise false, the daemon's mail, and whether the daemon is new here.
local function admit_batch()
    local serial, after, deadline = tonumber(argv[4]), tonumber(argv[5]), tonumber(argv[6])
    local my_field = 'broker ' .. ME
    local state = call('HMGET', STATE, 'format', 'fence', my_field, 'mail ' .. ME)
    if state[1] and tonumber(state[1]) ~= FORMAT then
        return redis.error_reply(format(
            'FORMAT the locks are stored in format %s, and this lockbroker reads only format %d',
            state[1], FORMAT))
    end

    local last_serial, seen = 0, now
    patient_until = 0
    if state[3] then
        last_serial, seen, patient_until = parse_broker(state[3])
    end
    if serial <= last_serial or (deadline > 0 and now > deadline) then
        return { LATE, now }
    elseif after > last_serial then
        return { BEHIND, now }
    elseif now - seen > DEAD_AFTER - 1000 then
        patient_until = now + 1000
    end

    -- Each operation may take one number. Reserving them first keeps them unique come what may.
    last_fence = max(tonumber(state[2] or 0), now_us - 1)
    local refusal = write_state('format', '1', 'fence', digits(last_fence + #keys - 2),
        my_field, format('%d %d %d %s', serial, now, patient_until, MY_NAME))
    return refusal, state[4], not state[3]
end
