-- LOCK: a try, an arrival in the queue, or a waiter's claim.

local queue, room = require('queue'), require('room')

local function keep_queue(waiters)
    call('PEXPIRE', waiters, format('%d', QUEUE_TTL))
    if queues_until < now + QUEUE_TTL + 1000 then
        queues_until, may_have_queues = now + QUEUE_TTL + 2000, true
        call('HSET', STATE, 'queues', format('%d', queues_until))
    end
end

local function grant(key, id, terms, labels, flags)
    local fence = grant_plain(key, id, terms, labels)
    if not fence then
        return require('holder').grant(key, id, terms, labels, flags)
    end
    return flags == 0 and fence or { OK, fence, tonumber(plain_ttl(terms)), flags }
end

-- A new holder, which passes no waiter. `max_waiters` is '0' for a single try.
local function wait(key, id, terms, labels, max_waiters)
    local waiter, kind = queue.member(id, terms, labels)
    local fits, left, other_kind = room.look(key, kind)
    if kind > 0 and other_kind and other_kind > 0 then
        return { CONFLICT, other_kind }
    elseif memory_error and (fits or max_waiters ~= '0') then
        error(memory_error, 0)
    elseif fits and not queue.first_of(key) then
        return grant(key, id, terms, labels, 0)
    elseif max_waiters == '0' then
        return { BUSY, 0, left }
    end

    local waiters, most = key .. ' queue', tonumber(max_waiters)
    if call('ZCARD', waiters) >= most then
        queue.first_of(key)
        if call('ZCARD', waiters) >= most then
            return { FULL }
        end
    end
    last_fence = last_fence + 1
    local ticket = last_fence
    call('ZADD', waiters, format('%d', ticket), waiter)
    keep_queue(waiters)
    return { QUEUED, ticket, left }
end

local function try(key, id, terms, labels)
    return wait(key, id, terms, labels, '0')
end

-- A waiter asks whether its turn has come. If Redis lost it, or took its daemon for dead, it gets
-- its old place back.
local function claim(key, id, terms, labels, ticket)
    local waiters, flags = key .. ' queue', 0
    local waiter, kind = queue.member(id, terms, labels)
    local fits, left = room.look(key, kind)
    local first, is_dead = queue.first_of(key)
    if first ~= waiter then
        if left ~= -2 and require('holder').has_place(key, id) then
            return grant(key, id, terms, labels, 0) -- again: the reply was lost
        elseif call('ZADD', waiters, 'NX', ticket, waiter) == 1 then
            flags = REJOINED
            first, is_dead = queue.first_of(key)
        end
    end
    keep_queue(waiters)
    if not fits or first ~= waiter then
        return { QUEUED, tonumber(ticket), is_dead and 0 or left, flags }
    end
    call('ZREM', waiters, waiter)
    changed[key] = true
    return grant(key, id, terms, labels, flags)
end

return { try = try, wait = wait, claim = claim }
