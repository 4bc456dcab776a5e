
-- Notices to others that a hold has ended.

local MAIL_LIMIT = 16384

-- Leaves "token session fence;" for the holder's daemon, which collects it with its next batch.
-- Too much mail becomes "*": check every hold.
local function tell_removed(holder)
    local broker = broker_of(holder.session)
    if not broker or not holder.is_live or holder.style == 'k' then
        return
    end
    local field = 'mail ' .. broker.id
    local mail = call('HGET', STATE, field) or ''
    if mail ~= '*' then
        mail = format('%s%s %s %d;', mail, holder.token, holder.session, holder.fence)
        call('HSET', STATE, field, #mail > MAIL_LIMIT and '*' or mail)
        broker.has_mail = true
    end
end

-- `earlier` is the mail that was there before the batch.
local function collect_mail(earlier)
    local mail = earlier
    if brokers[ME] and brokers[ME].has_mail then
        mail = call('HGET', STATE, 'mail ' .. ME)
    end
    if mail then
        call('HDEL', STATE, 'mail ' .. ME)
    end
    return mail or ''
end

-- Only with no prefix, and outside Cluster, are the keys those that Redisson uses.
local SHARES_KEYS = STATE == 'lockbroker state'

local function tell_redisson(key)
    if SHARES_KEYS then
        local name = find(key, '{', 1, true) and key or '{' .. key .. '}'
        -- An ACL without this channel has no Redisson to serve.
        redis.pcall('PUBLISH', 'redisson_lock__channel:' .. name, '0')
    end
end
