
-- A lock and its holders. An exclusive lock is one hash. A shared lock or a semaphore adds a sorted
-- set of the times at which its holders' places come free.

local EXCLUSIVE, SHARED = 0, -1 -- any other kind is a semaphore's limit
local SWEEP = 32

-- A field of the hash at `key`, or false, also where the key is of another type.
local function field_of(key, field)
    local value = redis.pcall('HGET', key, field)
    if type(value) ~= 'table' then
        return value
    elseif not find(value.err, 'WRONGTYPE', 1, true) then
        error(value.err, 0)
    end
    return false
end

-- `kind` is nil for a free lock and for a foreign key.
local function read_lock(key)
    local left = call('PTTL', key)
    local lock = { key = key, left = left, is_free = left == -2 }
    if not lock.is_free then
        lock.kind = tonumber(field_of(key, 'lockbroker'))
    end
    return lock
end

local function count_places(lock)
    if lock.kind and lock.kind ~= EXCLUSIVE then
        return call('ZCOUNT', lock.key .. ' leases', digits(now), '+inf')
    end
    return lock.is_free and 0 or 1
end

-- Whether one more holder of `kind` fits, and the time until that changes by expiry (-1 if never).
local function has_room(lock, kind)
    if lock.is_free then
        return true, -1
    elseif lock.kind ~= kind or kind == EXCLUSIVE then
        return false, lock.left
    elseif kind == SHARED or count_places(lock) < kind then
        return true, lock.left
    end
    local first = call('ZRANGEBYSCORE', lock.key .. ' leases', digits(now), '+inf',
        'WITHSCORES', 'LIMIT', '0', '1')
    return false, first[2] - now
end

-- A plain holder is exclusive and has no MINHOLD or MAXHOLD, so its lease is the key's expiry.
-- The record of any other starts with '+' and ends with its own times.
local function parse_holder(lock, token, text)
    local session, count, ttl, style, fence, times =
        match(text, '^%+?(%x+) (%d+) (%d+) (%a) (%d+)(.*)')
    if not session then
        return nil
    end
    local holder = {
        token = token, session = session, count = tonumber(count), ttl = tonumber(ttl),
        style = style, fence = tonumber(fence), ends = now + max(lock.left, 0), min_end = 0,
        max_end = 0,
    }
    if times ~= '' then
        local ends, min_end, max_end = match(times, '(%d+) (%d+) (%d+)')
        holder.ends, holder.min_end, holder.max_end =
            tonumber(ends), tonumber(min_end), tonumber(max_end)
    end
    holder.is_live = holder.count > 0 and holder.ends >= now
    holder.has_place = holder.is_live or holder.min_end >= now
    return holder
end

local function read_holder(lock, token)
    local text = lock.kind and call('HGET', lock.key, token)
    return text and parse_holder(lock, token, text)
end

local function labels_field(lock, token)
    return lock.kind == EXCLUSIVE and 'by' or 'by ' .. token
end

local function erase_holder(lock, token)
    call('HDEL', lock.key, token, 'by ' .. token)
    call('ZREM', lock.key .. ' leases', token)
end

-- Clears away some ended holders of a shared lock or semaphore, and lets it expire with its last.
local function tidy(lock)
    local leases = lock.key .. ' leases'
    local last = tonumber(call('ZRANGE', leases, '-1', '-1', 'WITHSCORES')[2])
    if not last or last < now then
        call('UNLINK', lock.key)
        call('UNLINK', leases)
        return
    end
    local ended = call('ZRANGEBYSCORE', leases, '-inf', digits(now - 1), 'LIMIT', '0', SWEEP)
    for _, token in ipairs(ended) do
        erase_holder(lock, token)
    end
    call('PEXPIREAT', leases, digits(last))
    call('PEXPIREAT', lock.key, digits(last))
end

-- Further arguments are more fields of the lock's hash.
local function write_holder(lock, holder, ...)
    local text = format('%s %d %d %s %d', holder.session, holder.count, holder.ttl, holder.style,
        holder.fence)
    local is_plain = lock.kind == EXCLUSIVE and holder.min_end == 0 and holder.max_end == 0
    if not is_plain then
        text = format('+%s %d %d %d', text, holder.ends, holder.min_end, holder.max_end)
    end
    call('HSET', lock.key, holder.token, text, ...)
    local place_ends = digits(max(holder.ends, holder.min_end))
    if is_plain then
        -- Before Redis 7.2 PTTL runs on during a script, so now + PTTL is too early to write back.
        if holder.ends - now > lock.left then
            call('PEXPIRE', lock.key, digits(holder.ends - now))
        end
    elseif lock.kind == EXCLUSIVE then
        call('PEXPIREAT', lock.key, place_ends)
    else
        call('ZADD', lock.key .. ' leases', place_ends, holder.token)
        tidy(lock)
    end
end

local function remove_holder(lock, holder)
    if lock.kind == EXCLUSIVE then
        call('DEL', lock.key)
    else
        erase_holder(lock, holder.token)
        tidy(lock)
    end
end

local function lengthen_lease(holder, ttl)
    holder.ends = max(holder.ends, now + ttl)
    if holder.max_end > 0 then
        holder.ends = min(holder.ends, holder.max_end)
    end
end

local function describe_lease(lock, holder, flags)
    return {
        OK, holder.fence, holder.ends - now, flags + (holder.ends == holder.max_end and CAPPED or 0),
        holder.count, holder.ttl, string.byte(holder.style), lock.kind,
    }
end

-- One page of a lock's holders that still have a place, and the next cursor ('0' at the end).
local function scan_holders(lock, cursor)
    local page = call('HSCAN', lock.key, cursor, 'COUNT', '200')
    local fields, holders = page[2], {}
    for i = 1, #fields, 2 do
        local holder = #fields[i] == 32 and parse_holder(lock, fields[i], fields[i + 1])
        if holder and holder.has_place then
            holders[#holders + 1] = holder
        end
    end
    return holders, page[1]
end
