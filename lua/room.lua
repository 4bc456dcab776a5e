-- Whether a lock can take one more holder. A lock that is not plain names its kind in a field, and
-- has a sorted set of the times at which its holders' places come free.

-- Calls a hash command. Returns false where the key is of another type.
local function ask_hash(...)
    local value = redis.pcall(...)
    if type(value) ~= 'table' or not value.err then
        return value
    elseif not match(value.err, 'WRONGTYPE') then
        error(value.err, 0)
    end
    return false
end

-- nil for a plain lock, a foreign key or none.
local function named_kind(key)
    return tonumber(ask_hash('HGET', key, 'lockbroker'))
end

local function count_places(key)
    return call('ZCOUNT', key .. ' leases', format('%d', now), '+inf')
end

-- Whether a holder of `kind` fits; the time until that changes by expiry (-1 if never, -2 if the
-- lock is free); and the lock's kind, if that had to be read.
local function look(key, kind)
    local left = call('PTTL', key)
    if left == -2 or kind == EXCLUSIVE then
        return left == -2, left
    end
    local present = named_kind(key)
    if present ~= kind then
        return false, left, present
    elseif kind == SHARED or count_places(key) < kind then
        return true, left
    end
    local first = call('ZRANGEBYSCORE', key .. ' leases', format('%d', now), '+inf',
        'WITHSCORES', 'LIMIT', '0', '1')
    return false, first[2] - now
end

return { ask_hash = ask_hash, named_kind = named_kind, count_places = count_places, look = look }
