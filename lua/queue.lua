
-- A lock's waiters: a sorted set of "session kind labels" by ticket. Only the first may be granted,
-- and only when its own daemon asks, so a dead daemon is never given a lock.

local QUEUE_TTL = '10000' -- renewed by each poll
local SOON = 250 -- an expiry that a waiter's next poll could be too late for
local PURGE_STEP = 200

local purges_left = 5 -- bounds the time one batch spends on dead waiters
local changed_keys, is_changed = {}, {}

local function is_waiting(waiter)
    local broker = broker_of(waiter)
    return broker and broker.is_alive
end

-- Has the first waiter of `key` looked at when the batch ends.
local function note_change(key)
    if not is_changed[key] then
        is_changed[key] = true
        changed_keys[#changed_keys + 1] = key
    end
end

local function purge_dead(queue)
    local dead = {}
    for _, waiter in ipairs(call('ZRANGE', queue, '0', PURGE_STEP - 1)) do
        if not is_waiting(waiter) then
            dead[#dead + 1] = waiter
        end
    end
    call('ZREM', queue, unpack(dead))
end

-- The first waiter, or nil. The second result is true if it is a dead one, left to a later batch.
local function first_waiter(key)
    local queue = key .. ' queue'
    while true do
        local first = call('ZRANGE', queue, '0', '0')[1]
        if not first or is_waiting(first) then
            return first, false
        elseif purges_left == 0 then
            return first, true
        end
        purges_left = purges_left - 1
        purge_dead(queue)
        note_change(key)
    end
end

-- Tells the daemon of each first waiter that can go on. Returns the keys that are this daemon's
-- own to look at.
local function wake_waiters()
    local mine = {}
    for _, key in ipairs(changed_keys) do
        local first, is_dead = first_waiter(key)
        if first and not is_dead then
            local fits, left = has_room(read_lock(key), tonumber(match(first, ' (%S+)')))
            if fits or (left >= 0 and left < SOON) then
                local id = broker_of(first).id
                if id == ME then
                    mine[#mine + 1] = key
                else
                    call('PUBLISH', PREFIX .. 'lockbroker:' .. id, key)
                end
            end
        end
    end
    return mine
end
