-- INFO and LIST, a page at a time. A page is {OK, 0, next cursor or '', items}, and an item is
-- {role, name or state, labels, kind, fence, count, ttl, age, holders, waiters}, cut short where
-- the rest does not apply.

local holders, queue = require('holder'), require('queue')

local HOLDER, WAITER, LOCK = 0, 1, 2 -- as in src/store/terms.h
local WAITERS_PER_PAGE = 200

local function age_of(fence)
    return math.max(0, math.floor((now_us - fence) / 1000))
end

local function with_broker(labels, session)
    local broker = require('brokers').of(session)
    if not broker then
        return labels
    end
    return labels .. (labels == '' and 'broker=' or ' broker=') .. broker.name
end

local function holder_item(lock, holder)
    local state = holder.style == 'k' and 'keep' or 'held'
    return {
        HOLDER, holder.is_live and state or 'minhold', with_broker(holder.labels, holder.session),
        lock.kind, holder.fence, holder.is_live and holder.count or 0,
        (holder.is_live and holder.ends or holder.min_end) - now, age_of(holder.fence),
    }
end

local function add_holders(items, lock, position)
    if not lock.kind then
        if not lock.is_free then
            items[1] = { HOLDER, 'foreign', '', EXCLUSIVE, -1, -1, lock.left }
        end
        return '0'
    end
    local page, next_position = holders.scan(lock, position)
    table.sort(page, function(a, b) return a.fence < b.fence end)
    for i, holder in ipairs(page) do
        items[i] = holder_item(lock, holder)
    end
    return next_position
end

local function add_waiters(items, key, after)
    local page = call('ZRANGEBYSCORE', key .. ' queue', '(' .. after, '+inf',
        'WITHSCORES', 'LIMIT', '0', WAITERS_PER_PAGE)
    for i = 1, #page, 2 do
        if queue.is_waiting(page[i]) then
            local kind, labels = match(page[i], ' (%S+) (.*)')
            items[#items + 1] = {
                WAITER, '', with_broker(labels, page[i]), tonumber(kind), -1, -1, -1,
                age_of(tonumber(page[i + 1])),
            }
        end
    end
    return #page == 2 * WAITERS_PER_PAGE and format('w%d', page[#page]) or ''
end

local function info(key, cursor)
    local items, after = {}, match(cursor, '^w(%d+)')
    if not after then
        local position = add_holders(items, holders.read_lock(key), cursor == '' and '0' or cursor)
        if position ~= '0' then
            return { OK, 0, position, items }
        end
    end
    return { OK, 0, add_waiters(items, key, after or '0'), items }
end

-- How long a lock has been held without a break, and by how many.
local function summarize(lock)
    if lock.plain then
        return age_of(lock.plain.fence), 1
    elseif not lock.kind then
        return -1, lock.is_free and 0 or 1
    end
    return age_of(call('HGET', lock.key, 'since')), require('room').count_places(lock.key)
end

-- A lock shows by its hash, or by its queue while it has only waiters.
local function lock_item(found)
    local queued_for = match(found, '^(%S+) queue$')
    if not queued_for and match(found, ' ') then
        return nil
    end
    local lock = holders.read_lock(queued_for or found)
    -- With no prefix, a foreign lock cannot be told from any other key.
    local is_hidden = PREFIX == '' and not lock.is_free and not lock.kind
    if is_hidden or lock.is_free ~= (queued_for ~= nil) then
        return nil
    end
    local first = queue.first_of(lock.key)
    if lock.is_free and not first then
        return nil
    end
    local kind = lock.is_free and tonumber(match(first, ' (%S+)')) or lock.kind or EXCLUSIVE
    local age, count = summarize(lock)
    return {
        LOCK, lock.key, '', kind, -1, -1, math.max(lock.left, -1), age, count,
        first and call('ZCARD', lock.key .. ' queue') or 0,
    }
end

-- `key` is the start of the keys wanted.
local function list(key, cursor, step)
    local pattern = string.gsub(key, '[%[%]*?\\]', '\\%0') .. '*'
    local page = call('SCAN', cursor == '' and '0' or cursor, 'MATCH', pattern, 'COUNT', step)
    local items = {}
    for _, found in ipairs(page[2]) do
        items[#items + 1] = lock_item(found)
    end
    return { OK, 0, page[1] ~= '0' and page[1] or '', items }
end

return { info = info, list = list }
