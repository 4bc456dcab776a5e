
-- LOCK: a try, an arrival in the queue, or a waiter's claim.

local parsed_terms = {}

local function parse_terms(text)
    local terms = parsed_terms[text]
    if not terms then
        local ttl, style, kind, min_hold, max_hold = match(text, '(%d+) (%a) (%S+) (%d+) (%d+)')
        terms = {
            ttl = tonumber(ttl), ttl_text = ttl, style = style, kind = tonumber(kind),
            kind_text = kind, min_hold = tonumber(min_hold), max_hold = tonumber(max_hold),
            is_plain = kind == '0' and min_hold == '0' and max_hold == '0',
        }
        parsed_terms[text] = terms
    end
    return terms
end

local function waiter_of(session, terms, labels)
    return session .. ' ' .. terms.kind_text .. ' ' .. labels
end

local function grant(lock, token, session, terms, labels, flags)
    local holder = {
        token = token, session = session, count = 1, ttl = terms.ttl, style = terms.style,
        fence = next_fence(), ends = 0,
        min_end = terms.min_hold > 0 and now + terms.min_hold or 0,
        max_end = terms.max_hold > 0 and now + terms.max_hold or 0,
    }
    lengthen_lease(holder, terms.ttl)
    lock.kind = terms.kind
    if lock.is_free and terms.kind ~= EXCLUSIVE then
        call('UNLINK', lock.key .. ' leases') -- left over if the hash alone was deleted
        call('HSET', lock.key, 'since', digits(holder.fence))
    end
    -- "mode write" keeps out Redisson's read-write lock.
    write_holder(lock, holder, labels_field(lock, token), labels,
        'mode', 'write', 'lockbroker', terms.kind_text)
    return describe_lease(lock, holder, flags)
end

-- A new holder, which passes no waiter. `max_waiters` is 0 for a single try.
local function arrive(key, token, session, terms, labels, max_waiters)
    local lock = read_lock(key)
    if terms.kind > 0 and lock.kind and lock.kind > 0 and lock.kind ~= terms.kind then
        return { CONFLICT, lock.kind }
    end
    local fits, left = has_room(lock, terms.kind)
    if memory_error and (fits or max_waiters > 0) then
        error(memory_error, 0)
    elseif fits and not first_waiter(key) then
        return grant(lock, token, session, terms, labels, 0)
    elseif max_waiters == 0 then
        return { BUSY, 0, left }
    end

    local queue = key .. ' queue'
    local length = call('ZCARD', queue)
    if length >= max_waiters then
        first_waiter(key)
        if call('ZCARD', queue) >= max_waiters then
            return { FULL }
        end
    end
    local ticket = next_fence()
    call('ZADD', queue, digits(ticket), waiter_of(session, terms, labels))
    call('PEXPIRE', queue, QUEUE_TTL)
    return { QUEUED, ticket, left }
end

-- A waiter asks whether its turn has come. If Redis lost it, or took its daemon for dead, it gets
-- its old place back.
local function claim(key, token, session, terms_text, labels, ticket)
    local terms, lock, queue = parse_terms(terms_text), read_lock(key), key .. ' queue'
    local waiter = waiter_of(session, terms, labels)
    local earlier = read_holder(lock, token) -- a claim whose reply was lost
    if earlier and earlier.has_place then
        return grant(lock, token, session, terms, labels, 0)
    end

    local flags = call('ZADD', queue, 'NX', ticket, waiter) * REJOINED
    local first, is_dead = first_waiter(key)
    local fits, left = has_room(lock, terms.kind)
    if fits and first == waiter then
        call('ZREM', queue, waiter)
        if flags > 0 then
            call('PEXPIRE', queue, QUEUE_TTL)
        end
        note_change(key)
        return grant(lock, token, session, terms, labels, flags)
    end
    call('PEXPIRE', queue, QUEUE_TTL)
    return { QUEUED, tonumber(ticket), is_dead and 0 or left, flags }
end
