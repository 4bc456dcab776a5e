-- The ways a hold ends.

local holders, notice = require('holder'), require('notice')

local function free_place(lock, holder)
    holders.remove(lock, holder)
    changed[lock.key] = true
    notice.tell_redisson(lock.key)
end

local function release(key, id)
    local lock = holders.read_lock(key)
    local holder, refusal = holders.find_owned(lock, id)
    if not holder then
        return refusal
    elseif holder.min_end > now then
        holder.count, holder.ends = 0, now
        holders.write(lock, holder)
        changed[key] = true
    else
        free_place(lock, holder)
    end
    return 0
end

-- Undoes a LOCK whose client was never told of a grant, however far it got. MINHOLD does not apply.
local function withdraw(key, id, terms, labels)
    local waiter = require('queue').member(id, terms, labels)
    if call('ZREM', key .. ' queue', waiter) > 0 then
        changed[key] = true
    end
    local lock = holders.read_lock(key)
    local holder, session = holders.find(lock, id)
    if holder and holder.session == session then
        free_place(lock, holder)
    end
    return 0
end

-- BREAK, a page of holders at a time. The cursor remembers when it began, to spare later grants.
local function break_holds(key, cursor, fence_text)
    local lock, fence, count = holders.read_lock(key), tonumber(fence_text), 0
    if not lock.kind then
        return { OK, 0 }
    end
    local position, began = match(cursor, '(%d+) (%d+)')
    began = began or format('%d', last_fence)
    local page, next_position = holders.scan(lock, position or '0')
    for _, holder in ipairs(page) do
        if holder.fence == fence or (fence == 0 and holder.fence <= tonumber(began)) then
            notice.tell_removed(holder)
            free_place(lock, holder)
            count = count + 1
        end
    end
    return { OK, count, next_position ~= '0' and next_position .. ' ' .. began or '' }
end

return { release = release, withdraw = withdraw, break_holds = break_holds }
