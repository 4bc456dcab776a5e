
-- Changes to a live hold. None revives one that has ended.

-- Sets the count, unless that is 0, and renews for `ttl`: not at all if 0, for its last length if
-- negative. With both 0 it only looks.
local function update(key, token, session, count_text, ttl_text)
    local lock, count, ttl = read_lock(key), tonumber(count_text), tonumber(ttl_text)
    local holder, refusal = owned_holder(lock, token, session)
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
        lengthen_lease(holder, ttl > 0 and ttl or holder.ttl)
    end
    if count > 0 or ttl ~= 0 then
        write_holder(lock, holder)
    end
    return describe_lease(lock, holder, 0)
end

local function resume(key, token, session, labels)
    local lock = read_lock(key)
    local holder = read_holder(lock, token)
    if not holder or not holder.is_live then
        return { GONE }
    elseif holder.style == 'k' then
        return { CONFLICT }
    elseif holder.session ~= session then
        tell_removed(holder)
        holder.session = session
    end
    lengthen_lease(holder, holder.ttl)
    write_holder(lock, holder, labels_field(lock, token), labels)
    return describe_lease(lock, holder, 0)
end
