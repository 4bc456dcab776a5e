-- A lock's waiters: a sorted set of "session/era kind labels" by ticket. Only the first may be
-- granted, and only when its own daemon asks, so a dead daemon is never given a lock.

local PURGE_STEP = 200

local purges_left = 5 -- bounds the time one batch spends on dead waiters

local function is_mine(waiter)
    return string.find(waiter, ME, 1, true) == 1
end

local function is_waiting(waiter)
    local its_era = match(waiter, '/(%d+)')
    if is_mine(waiter) then
        return its_era == era
    end
    local broker = require('brokers').of(waiter)
    return broker and broker.is_alive and its_era == broker.era
end

-- The first waiter, or nil. The second result is true if it is a dead one, left to a later batch.
local function first_of(key)
    local queue = key .. ' queue'
    while true do
        local first = call('ZRANGE', queue, '0', '0')[1]
        if not first or is_waiting(first) then
            return first, false
        elseif purges_left == 0 then
            return first, true
        end
        local dead = {}
        for _, waiter in ipairs(call('ZRANGE', queue, '0', PURGE_STEP - 1)) do
            dead[#dead + 1] = not is_waiting(waiter) and waiter or nil
        end
        call('ZREM', queue, unpack(dead))
        purges_left = purges_left - 1
        changed[key] = true
    end
end

-- Tells the daemon of each first waiter that can go on. Returns the keys that are this daemon's
-- own to look at.
local function wake()
    local mine = {}
    for key in pairs(changed) do
        local first, is_dead = first_of(key)
        if first and not is_dead then
            local fits, left = require('room').look(key, tonumber(match(first, ' (%S+)')))
            local can_go_on = fits or (left >= 0 and left < SOON)
            if can_go_on and is_mine(first) then
                mine[#mine + 1] = key
            elseif can_go_on then
                call('PUBLISH', PREFIX .. 'lockbroker:' .. require('brokers').of(first).id, key)
            end
        end
    end
    return mine
end

-- Terms are "ttl style", and then "kind min_hold max_hold" unless they are plain.
local function member(id, terms, labels)
    local kind = match(terms, '^%d+ %a (%S+)') or '0'
    return string.sub(id, SESSION_AT) .. '/' .. era .. ' ' .. kind .. ' ' .. labels, tonumber(kind)
end

return { is_waiting = is_waiting, first_of = first_of, wake = wake, member = member }
