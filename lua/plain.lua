-- The usual cases, at three calls for a lock and its release. A plain hold is exclusive, with no
-- MINHOLD or MAXHOLD. It is the one field of its hash, and its lease is the key's expiry. Each case
-- here either does all that the modules would, or changes nothing and leaves it to them.
--
-- An operation has one key, a letter in VERBS, and its arguments in ARGV. Its result is a number
-- (OK, with that value), a list that starts with a status, or an error's text.

local results, at = {}, FIRST_ARGUMENT -- `at` is the next operation's first argument
local known_free = {} -- and without waiters, and not yet touched by this batch
local shared_fence, shared_digits
local last_terms, last_ttl, last_labels, last_record

-- The lease, or nil if the terms are not plain.
local function plain_ttl(terms)
    if terms ~= last_terms then
        last_terms, last_ttl, last_labels = terms, match(terms, '^(%d+) %a$'), nil
    end
    return last_ttl
end

-- Returns the fence, or nil if the terms are not plain. `id` is "token session". Names that the
-- batch has not touched share a fence, so that a client's run of locks can share a record.
local function grant_plain(key, id, terms, labels)
    local ttl = plain_ttl(terms)
    if not ttl then
        return nil
    elseif shared_fence ~= last_fence or not known_free[key] then
        last_fence = last_fence + 1
        shared_fence, shared_digits, last_labels = last_fence, format('%d', last_fence), nil
    end
    if labels ~= last_labels then
        last_labels, last_record = labels, shared_digits .. ' 1 ' .. terms .. ' ' .. labels
    end
    known_free[key] = nil
    if SHARES_KEYS then
        call('HSET', key, id, last_record, 'mode', 'write') -- keeps out Redisson's read-write lock
    else
        call('HSET', key, id, last_record)
    end
    call('PEXPIRE', key, ttl)
    if changed[key] and ttl + 0 >= SOON then
        changed[key] = nil -- nobody else can go on
    end
    return last_fence
end

-- A name in demand: a waiter joins the queue of a held lock, or the first takes the free lock.
local wait_plain = queues_until >= now + QUEUE_TTL + 1000 and
    function(is_claim, key, id, terms, labels, max_waiters)
        local left, queue = call('PTTL', key), key .. ' queue'
        local waiter = string.sub(id, SESSION_AT) .. '/' .. era .. ' 0 ' .. labels
        if not plain_ttl(terms) then
            return nil
        elseif is_claim and left == -2 and call('ZRANGE', queue, '0', '0')[1] == waiter then
            call('ZREM', queue, waiter)
            call('PEXPIRE', queue, format('%d', QUEUE_TTL))
            changed[key] = true
            return grant_plain(key, id, terms, labels)
        elseif not is_claim and left ~= -2 and call('ZCARD', queue) < max_waiters + 0 then
            last_fence = last_fence + 1
            call('ZADD', queue, format('%d', last_fence), waiter)
            call('PEXPIRE', queue, format('%d', QUEUE_TTL))
            return { QUEUED, last_fence, left }
        end
    end

-- Runs operations until one needs the modules.
local function run_plain()
    local TRY, WAIT, CLAIM, RELEASE, EXTEND = string.byte('twcre', 1, 5)
    local byte, try_call = string.byte, redis.pcall
    for i = #results + 1, #VERBS do
        local verb, key, id = byte(VERBS, i), keys[i + 2], argv[at]
        local result, used
        if verb == RELEASE and not SHARES_KEYS and try_call('HDEL', key, id) == 1 then
            changed[key] = may_have_queues or nil
            result, used = 0, 1
        elseif verb == EXTEND and try_call('HEXISTS', key, id) == 1 then
            -- The watchdog's daemon has promised no later end, so there is none to compare with.
            call('PEXPIRE', key, argv[at + 1])
            result, used = 0, 2
        elseif (verb == TRY or verb == WAIT or verb == CLAIM) and may_grant then
            used = verb == TRY and 3 or 4
            if verb ~= CLAIM and (known_free[key] or 0 ==
                (may_have_queues and call('EXISTS', key, key .. ' queue') or call('EXISTS', key)))
            then
                result = grant_plain(key, id, argv[at + 1], argv[at + 2])
            elseif verb ~= TRY and wait_plain then
                known_free[key] = nil
                result = wait_plain(verb == CLAIM, key, unpack(argv, at, at + 3))
            end
        end
        if not result then
            return
        end
        results[i], at = result, at + used
    end
end

-- One call asks whether all that the batch would lock is free and has no waiters.
if may_grant and #VERBS > 1 and match(VERBS, '[tw].-[tw]') then
    local asked, count = { 'EXISTS' }, 1
    for place in string.gmatch(VERBS, '()[tw]') do
        local key = keys[place + 2]
        asked[count + 1], count, known_free[key] = key, count + 1, true
        if may_have_queues then
            asked[count + 1], count = key .. ' queue', count + 1
        end
    end
    if redis.pcall(unpack(asked)) ~= 0 then
        known_free = {}
    end
end

local is_unbroken, failure = pcall(run_plain)
if #results == #VERBS and not (is_new or has_mail or next(changed)) then
    return { RAN, now, results }
end
