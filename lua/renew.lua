-- Changes to a live hold. None revives one that has ended.

local holders = require('holder')

-- Sets the count, unless that is 0, and renews for `ttl`: not at all if 0, for its last length if
-- negative. With both 0 it only looks.
local function update(key, id, count_text, ttl_text)
    local lock, count, ttl = holders.read_lock(key), tonumber(count_text), tonumber(ttl_text)
    local holder, refusal = holders.find_owned(lock, id)
    if not holder then
        return refusal
    end
    if count > 0 then
        holder.count = count
    end
    if ttl > 0 and holder.style ~= 'a' then
        holder.ttl = ttl
    end
    if ttl ~= 0 then
        holders.lengthen(holder, ttl > 0 and ttl or holder.ttl)
    end
    if count > 0 or ttl ~= 0 then
        holders.write(lock, holder)
    end
    return holders.describe(lock, holder, 0)
end

local function extend(key, id, ttl)
    return update(key, id, '0', ttl)
end

local function resume(key, id, labels)
    local lock = holders.read_lock(key)
    local holder, session = holders.find(lock, id)
    if not holder or not holder.is_live then
        return { GONE }
    elseif holder.style == 'k' then
        return { CONFLICT }
    elseif holder.session ~= session then
        require('notice').tell_removed(holder)
    end
    holder.session, holder.labels = session, labels
    holders.lengthen(holder, holder.ttl)
    holders.write(lock, holder)
    return holders.describe(lock, holder, 0)
end

return { update = update, extend = extend, resume = resume }
