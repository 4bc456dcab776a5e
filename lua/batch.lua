-- One call runs one daemon's batch of operations; docs/design.md describes the keys. The script is
-- this file, plain.lua, the modules and dispatch.lua, and each sees the locals of the first two.
-- Redis makes a script's functions anew for each call, which costs more than a plain lock does. So
-- most batches return from plain.lua, and a module is run only by a batch that requires it.
--
-- This part decides whether the batch may run: in the order sent, once, and before its deadline.

local FORMAT = '1'
local DEAD_AFTER = 3000
local QUEUE_TTL = 10000 -- renewed by each arrival and claim
local SOON = 250 -- an expiry that a waiter's next poll could be too late for
local SESSION_AT = 34 -- in "token session"

-- As in src/store/store.h.
local OK, BUSY, QUEUED, CONFLICT, FULL, GONE, DENIED = 0, 1, 2, 3, 4, 5, 6
-- As in src/redis/batch.h.
local RAN, LATE, BEHIND = 0, 1, 2
local CAPPED, REJOINED = 1, 2
-- Any other kind of lock is a semaphore's limit.
local EXCLUSIVE, SHARED = 0, -1

local call, format, match, tonumber = redis.call, string.format, string.match, tonumber

-- After an ASK, Cluster lets a script name only one key at a time, so the others come in ARGV.
local keys, argv, is_asking = KEYS, ARGV, #KEYS == 1
if is_asking then
    local count = tonumber(ARGV[1])
    keys, argv = { KEYS[1], unpack(ARGV, 2, count) }, { unpack(ARGV, count + 1) }
end

-- ABSENT never exists. In Cluster, declaring it stops every batch while the slot is being moved,
-- when a lock and its queue may be on different nodes.
local STATE, ABSENT = keys[1], keys[2]
local ME, MY_NAME, PREFIX, SERIAL, AFTER, DEADLINE, VERBS = unpack(argv, 1, 7)
local FIRST_ARGUMENT = 8

-- Only with no prefix, and outside Cluster, are the keys those that Redisson uses.
local SHARES_KEYS = STATE == 'lockbroker state'

local time = call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = (now_us - now_us % 1000) / 1000

local BROKER_RECORD = '^(%d+) (%d+) (%d+) (%d+) (%S+)'
local last_fence -- fences and queue tickets, which double as times of grant and arrival
local queues_until -- no queue lasts longer
local patient_until = 0 -- after an outage, the other daemons get a moment to come back too
-- A Redis that has lost writes may list waiters that have left. Their daemon then starts afresh,
-- with AFTER at 0. That begins a new era, and only waiters that claim again in it still count.
local era = SERIAL
local memory_error -- set while Redis is out of memory
local has_mail, is_new
local changed = {} -- the keys whose first waiter is looked at when the batch ends

do
    local my_field = 'broker ' .. ME
    local state = call('HMGET', STATE, 'format', 'fence', my_field, 'mail ' .. ME, 'queues')
    if state[1] and state[1] ~= FORMAT then
        return redis.error_reply(format(
            'FORMAT the locks are stored in format %s, and this lockbroker reads only format %s',
            state[1], FORMAT))
    end
    is_new, has_mail = not state[3], state[4]
    queues_until = state[5] and state[5] + 0 or 0

    local last_serial = 0
    if not is_new then
        local serial, seen, patient, last_era = match(state[3], BROKER_RECORD)
        last_serial = serial + 0 -- half the cost of tonumber
        era = AFTER ~= '0' and last_era or era
        patient_until = now - seen > DEAD_AFTER - 1000 and now + 1000 or patient + 0
    end
    if SERIAL + 0 <= last_serial or (DEADLINE ~= '0' and now > DEADLINE + 0) then
        return { LATE, now }
    elseif AFTER + 0 > last_serial then
        return { BEHIND, now }
    end

    -- Each operation may take one number. Reserving them first keeps them unique come what may.
    last_fence = math.max((state[2] or 0) + 0, now_us - 1)
    local write = {
        'HSET', STATE, 'fence', format('%d', last_fence + #VERBS),
        my_field, format('%s %d %d %s %s', SERIAL, now, patient_until, era, MY_NAME),
        'format', FORMAT,
    }
    local written = redis.pcall(unpack(write, 1, state[1] and 6 or 8))
    if type(written) == 'table' and match(written.err, 'OOM') then
        -- Redis lets a script that has written go on writing, which releases and renewals need.
        memory_error = written.err
        call('DEL', ABSENT)
        written = redis.pcall(unpack(write))
    end
    if type(written) == 'table' then
        return written
    end
end

local may_have_queues = queues_until >= now
local may_grant = not memory_error and not is_asking -- by plain.lua's short way
