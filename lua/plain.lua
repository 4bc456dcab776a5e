
-- Short cuts for the usual case, a plain holder and no waiters, at two calls an operation. Each
-- falls back on the general way.

local is_calm = false -- no key of the batch has waiters, and those not in `is_taken` are free
local is_taken = {}

-- One EXISTS asks for the whole batch. `verbs` has the verb of each operation.
local function survey(verbs)
    local doubtful, count, is_seen = {}, 0, {}
    for i, verb in ipairs(verbs) do
        local key = keys[i + 2]
        if verb == 'claim' then
            return
        elseif (verb == 'lock' or verb == 'release') and not is_seen[key] then
            is_seen[key] = true
            count = count + 1
            doubtful[count] = key .. ' queue'
            if verb == 'lock' then
                count = count + 1
                doubtful[count] = key
            else
                is_taken[key] = true
            end
        end
    end
    is_calm = count > 0 and not memory_error and keys == KEYS
        and call('EXISTS', unpack(doubtful)) == 0
end

local function quick_lock(key, token, session, terms_text, labels, max_waiters)
    local terms = parse_terms(terms_text)
    local is_free = is_calm and not is_taken[key]
    is_taken[key] = true
    if not is_free or not terms.is_plain then
        is_calm = is_calm and (is_free or max_waiters == '0')
        return arrive(key, token, session, terms, labels, tonumber(max_waiters))
    end
    local fence = next_fence()
    call('HSET', key, token, format('%s 1 %s %s %d', session, terms.ttl_text, terms.style, fence),
        'by', labels, 'mode', 'write', 'lockbroker', '0')
    call('PEXPIRE', key, terms.ttl_text)
    return fence
end

local function is_plain_holder(key, token, session)
    local text = session ~= '' and field_of(key, token)
    return text and find(text, session, 1, true) == 1
end

local function quick_release(key, token, session)
    if not is_plain_holder(key, token, session) then
        return release(key, token, session)
    end
    call('DEL', key)
    is_taken[key] = nil
    if not is_calm then
        note_change(key)
    end
    tell_redisson(key)
    return 0
end

-- The watchdog's renewal. Its daemon has promised no later end, so there is none to compare with.
local function extend(key, token, session, ttl)
    if not is_plain_holder(key, token, session) then
        return update(key, token, session, '0', ttl)
    end
    call('PEXPIRE', key, ttl)
    return 0
end
