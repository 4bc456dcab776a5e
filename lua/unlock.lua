
-- The ways a hold ends.

-- The holder with that token, if the session may act on it; otherwise nil and the refusal. An empty
-- session has only the token to show, which is enough for a KEEP hold.
local function owned_holder(lock, token, session)
    local holder = read_holder(lock, token)
    if not holder or not holder.is_live or (session ~= '' and session ~= holder.session) then
        return nil, { GONE }
    elseif session == '' and holder.style ~= 'k' then
        return nil, { DENIED }
    end
    return holder
end

local function free_place(lock, holder)
    remove_holder(lock, holder)
    note_change(lock.key)
    tell_redisson(lock.key)
end

local function release(key, token, session)
    local lock = read_lock(key)
    local holder, refusal = owned_holder(lock, token, session)
    if not holder then
        return refusal
    elseif holder.min_end > now then
        holder.count, holder.ends = 0, now
        write_holder(lock, holder)
        note_change(key)
    else
        free_place(lock, holder)
    end
    return 0
end

-- Undoes a LOCK whose client was never told of a grant, however far it got. MINHOLD does not apply.
local function withdraw(key, token, session, terms_text, labels)
    if call('ZREM', key .. ' queue', waiter_of(session, parse_terms(terms_text), labels)) > 0 then
        note_change(key)
    end
    local lock = read_lock(key)
    local holder = read_holder(lock, token)
    if holder and holder.session == session then
        free_place(lock, holder)
    end
    return 0
end

-- BREAK, a page of holders at a time. The cursor remembers when it began, to spare later grants.
local function break_holds(key, cursor, fence_text)
    local lock, fence, count = read_lock(key), tonumber(fence_text), 0
    if not lock.kind then
        return { OK, 0 }
    end
    local position, began = match(cursor, '(%d+) (%d+)')
    began = began or digits(last_fence)
    local holders, next_position = scan_holders(lock, position or '0')
    for _, holder in ipairs(holders) do
        if holder.fence == fence or (fence == 0 and holder.fence <= tonumber(began)) then
            tell_removed(holder)
            free_place(lock, holder)
            count = count + 1
        end
    end
    return { OK, count, next_position ~= '0' and next_position .. ' ' .. began or '' }
end
