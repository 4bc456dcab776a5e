-- Runs what plain.lua has left of the batch. Nothing may raise an error once the batch is admitted:
-- to the daemon that means "did not run".

-- Each letter's module, function and number of arguments, as in src/redis/batch_encode.c.
local OPERATIONS = {
    t = 'lock try 3', w = 'lock wait 4', c = 'lock claim 4',
    r = 'unlock release 1', x = 'unlock withdraw 3', b = 'unlock break_holds 2',
    e = 'renew extend 2', u = 'renew update 3', m = 'renew resume 2',
    i = 'inspect info 1', l = 'inspect list 2',
}

local function error_text(raised)
    return type(raised) == 'table' and raised.err or tostring(raised)
end

while #results < #VERBS do
    local i = #results + 1
    local module, name, count = match(OPERATIONS[string.sub(VERBS, i, i)], '(%a+) (%S+) (%d)')
    local key = keys[i + 2]
    local is_done, result = false, failure
    if is_unbroken then
        is_done, result = pcall(require(module)[name], key, unpack(argv, at, at + 3))
    end
    results[i], known_free[key] = is_done and result or error_text(result), nil
    at = at + count
    is_unbroken, failure = pcall(run_plain)
end

-- Returns the keys whose first waiter is this daemon's, and can go on.
local function wake_waiters()
    local queues, count = {}, 0
    for key in pairs(changed) do
        queues[count + 1], count = key .. ' queue', count + 1
    end
    if is_asking or call('EXISTS', unpack(queues)) > 0 then
        return require('queue').wake()
    end
end

local warning

-- For a step that the batch can do without.
local function attempt(step)
    local is_done, result = pcall(step)
    if is_done then
        return result
    end
    warning = error_text(result)
end

if is_new then
    attempt(require('brokers').forget_old)
end
local mail = has_mail and (attempt(require('notice').collect_mail) or '*') or ''
local woken = next(changed) and attempt(wake_waiters) or ''
return { RAN, now, results, mail, woken, warning }
