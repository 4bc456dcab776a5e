-- Notices to others that a hold has ended.

local MAIL_LIMIT = 16384

-- Leaves "token session fence;" for the holder's daemon, which collects it with its next batch.
-- Too much mail becomes "*": check every hold.
local function tell_removed(holder)
    local broker = require('brokers').of(holder.session)
    if not broker or not holder.is_live or holder.style == 'k' then
        return
    end
    local field = 'mail ' .. broker.id
    local mail = call('HGET', STATE, field) or ''
    if mail ~= '*' then
        mail = format('%s%s %s %d;', mail, holder.token, holder.session, holder.fence)
        call('HSET', STATE, field, #mail > MAIL_LIMIT and '*' or mail)
        has_mail = has_mail or broker.id == ME
    end
end

local function collect_mail()
    local mail = call('HGET', STATE, 'mail ' .. ME)
    call('HDEL', STATE, 'mail ' .. ME)
    return mail
end

local function tell_redisson(key)
    if SHARES_KEYS then
        local name = match(key, '{') and key or '{' .. key .. '}'
        -- An ACL without this channel has no Redisson to serve.
        redis.pcall('PUBLISH', 'redisson_lock__channel:' .. name, '0')
    end
end

return { tell_removed = tell_removed, collect_mail = collect_mail, tell_redisson = tell_redisson }
