-- The usual case, at three calls for a lock and its release. A plain hold is exclusive, with no
-- MINHOLD or MAXHOLD. It is the one field of its hash, and its lease is the key's expiry.

local plain_ttls = {}

-- Returns the fence, or nil if the terms are not plain. `id` is "token session".
function grant_plain(key, id, terms, labels)
    local ttl = plain_ttls[terms] or match(terms, '^(%d+) %a$')
    if not ttl then
        return nil
    end
    plain_ttls[terms] = ttl
    local fence = next_fence()
    local record = format('%d', fence) .. ' 1 ' .. terms .. ' ' .. labels
    if SHARES_KEYS then
        call('HSET', key, id, record, 'mode', 'write') -- keeps out Redisson's read-write lock
    else
        call('HSET', key, id, record)
    end
    call('PEXPIRE', key, ttl)
    return fence
end

local function release_plain(key, id)
    if redis.pcall('HDEL', key, id) ~= 1 then
        return nil
    elseif SHARES_KEYS then
        call('DEL', key)
        require('notice').tell_redisson(key)
    end
    changed[key] = true
    return 0
end

-- The watchdog's renewal. Its daemon has promised no later end, so there is none to compare with.
local function extend_plain(key, id, ttl)
    if redis.pcall('HEXISTS', key, id) ~= 1 then
        return nil
    end
    call('PEXPIRE', key, ttl)
    return 0
end
