-- Reads and writes the holders of a lock of any kind.

local room = require('room')

local SWEEP = 32
local TOKEN_DIGITS, PLAIN_ID_BYTES = 32, 57

-- Lua's own conversion keeps only 14 digits.
local function digits(number)
    return format('%d', number)
end

-- A record is "fence count ttl style", then `rest`, then the labels.
local function parse(token, record, rest)
    local fence, count, ttl, style, labels = match(record, '^(%d+) (%d+) (%d+) (%a) (.*)')
    if not fence then
        return nil
    end
    local session, ends, min_end, max_end
    session, ends, min_end, max_end, labels = match(rest .. labels, '^(%x+) (%d+) (%d+) (%d+) (.*)')
    if not session then
        return nil
    end
    local holder = {
        token = token, session = session, fence = tonumber(fence), count = tonumber(count),
        ttl = tonumber(ttl), style = style, labels = labels,
        ends = tonumber(ends), min_end = tonumber(min_end), max_end = tonumber(max_end),
    }
    holder.is_live = holder.count > 0 and holder.ends >= now
    holder.has_place = holder.is_live or holder.min_end >= now
    return holder
end

local function read_plain(lock)
    local size = room.ask_hash('HLEN', lock.key)
    local fields = size and size <= 2 and call('HGETALL', lock.key) or {}
    for i = 1, #fields, 2 do
        local token, session = match(fields[i], '^(%x+) (%x+)$')
        if token and #fields[i] == PLAIN_ID_BYTES then
            local rest = format('%s %d 0 0 ', session, now + math.max(lock.left, 0))
            lock.plain, lock.plain_id = parse(token, fields[i + 1], rest), fields[i]
        end
    end
    return lock.plain and EXCLUSIVE
end

-- `kind` is nil for a free lock and for a foreign key. `plain` is a plain lock's holder.
local function read_lock(key)
    local left = call('PTTL', key)
    local lock = { key = key, left = left, is_free = left == -2 }
    if not lock.is_free then
        lock.kind = room.named_kind(key) or read_plain(lock)
    end
    return lock
end

-- The holder with the token in `id`, if there is one, and the session in `id`.
local function find(lock, id)
    local token, session = match(id, '(%x+) (%x*)')
    if lock.plain then
        return lock.plain.token == token and lock.plain, session
    end
    local record = lock.kind and call('HGET', lock.key, token)
    return record and parse(token, record, ''), session
end

-- Like `find`, if the session may act on the holder; otherwise nil and the refusal. An empty
-- session has only the token to show, which is enough for a KEEP hold.
local function find_owned(lock, id)
    local holder, session = find(lock, id)
    if not holder or not holder.is_live or (session ~= '' and session ~= holder.session) then
        return nil, { GONE }
    elseif session == '' and holder.style ~= 'k' then
        return nil, { DENIED }
    end
    return holder
end

local function has_place(key, id)
    local holder = find(read_lock(key), id)
    return holder and holder.has_place
end

-- One page of a lock's holders that still have a place, and the next cursor ('0' at the end).
local function scan(lock, cursor)
    if lock.plain then
        return { lock.plain }, '0'
    end
    local page = call('HSCAN', lock.key, cursor, 'COUNT', '200')
    local fields, holders = page[2], {}
    for i = 1, #fields, 2 do
        local holder = #fields[i] == TOKEN_DIGITS and parse(fields[i], fields[i + 1], '')
        holders[#holders + 1] = holder and holder.has_place and holder or nil
    end
    return holders, page[1]
end

local function erase(lock, token)
    call('HDEL', lock.key, token)
    call('ZREM', lock.key .. ' leases', token)
end

-- Clears away some ended holders, and lets the lock expire with its last.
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
        erase(lock, token)
    end
    call('PEXPIREAT', leases, digits(last))
    call('PEXPIREAT', lock.key, digits(last))
end

local function write_plain(lock, holder, start)
    local id = holder.token .. ' ' .. holder.session
    call('HSET', lock.key, id, start .. holder.labels)
    if id ~= lock.plain_id then
        call('HDEL', lock.key, lock.plain_id)
    end
    -- Before Redis 7.2 PTTL runs on during a script, so now + PTTL is too early to write back.
    if holder.ends - now > lock.left then
        call('PEXPIRE', lock.key, digits(holder.ends - now))
    end
end

local function write(lock, holder)
    local start = format('%d %d %d %s ', holder.fence, holder.count, holder.ttl, holder.style)
    if lock.plain then
        return write_plain(lock, holder, start)
    end
    local rest = format('%s %d %d %d ', holder.session, holder.ends, holder.min_end, holder.max_end)
    call('HSET', lock.key, holder.token, start .. rest .. holder.labels)
    call('ZADD', lock.key .. ' leases', digits(math.max(holder.ends, holder.min_end)), holder.token)
    tidy(lock)
end

local function remove(lock, holder)
    if lock.plain then
        call('DEL', lock.key)
    else
        erase(lock, holder.token)
        tidy(lock)
    end
end

local function lengthen(holder, ttl)
    holder.ends = math.max(holder.ends, now + ttl)
    if holder.max_end > 0 then
        holder.ends = math.min(holder.ends, holder.max_end)
    end
end

local function describe(lock, holder, flags)
    local capped = holder.ends == holder.max_end and CAPPED or 0
    return {
        OK, holder.fence, holder.ends - now, flags + capped, holder.count, holder.ttl,
        string.byte(holder.style), lock.kind,
    }
end

-- For terms that are not plain. The caller has found that there is room.
local function grant(key, id, terms, labels, flags)
    local token, session = match(id, '(%x+) (%x+)')
    local ttl, style, kind, min_hold, max_hold = match(terms, '(%d+) (%a) (%S+) (%d+) (%d+)')
    local lock = { key = key, kind = tonumber(kind) }
    last_fence = last_fence + 1
    local holder = {
        token = token, session = session, fence = last_fence, count = 1, ttl = tonumber(ttl),
        style = style, labels = labels, ends = 0,
        min_end = min_hold ~= '0' and now + min_hold or 0,
        max_end = max_hold ~= '0' and now + max_hold or 0,
    }
    lengthen(holder, holder.ttl)
    if call('EXISTS', key) == 0 then
        call('UNLINK', key .. ' leases') -- left over if the hash alone was deleted
        call('HSET', key, 'lockbroker', kind, 'since', digits(holder.fence), 'mode', 'write')
    end
    write(lock, holder)
    return describe(lock, holder, flags)
end

return {
    read_lock = read_lock, find = find, find_owned = find_owned, has_place = has_place, scan = scan,
    write = write, remove = remove, lengthen = lengthen, describe = describe, grant = grant,
}
