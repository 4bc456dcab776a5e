-- The daemons, and their signs of life.

local ID_DIGITS = 12 -- a session starts with its daemon's id
local FORGOTTEN_AFTER = 3600000

local known = { [ME] = { id = ME, name = MY_NAME, era = era, is_alive = true } }

-- The daemon of a session, or false if it is unknown.
local function of(session)
    local id = string.sub(session, 1, ID_DIGITS)
    if known[id] == nil then
        local text = call('HGET', STATE, 'broker ' .. id)
        known[id] = false
        if text then
            local _, seen, _, its_era, name = match(text, BROKER_RECORD)
            local is_alive = now - seen < DEAD_AFTER or now < patient_until
            known[id] = { id = id, name = name, era = its_era, is_alive = is_alive }
        end
    end
    return known[id]
end

local function forget_old()
    local fields = call('HGETALL', STATE)
    for i = 1, #fields, 2 do
        local id = match(fields[i], '^broker (.*)')
        if id and now - select(2, match(fields[i + 1], BROKER_RECORD)) > FORGOTTEN_AFTER then
            call('HDEL', STATE, fields[i], 'mail ' .. id)
        end
    end
end

return { of = of, forget_old = forget_old }
