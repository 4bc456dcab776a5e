-- Runs the batch. Each operation has one key, a letter in VERBS, and its arguments in ARGV. Its
-- result is a number (OK, with that value), a list that starts with a status, or an error's text.
-- Nothing may raise an error once the batch is admitted: to the daemon that means "did not run".

-- As in src/redis/batch_encode.c; verbs.lua names the letters.
local ARGUMENTS = { t = 3, w = 4, c = 4, x = 3, r = 1, e = 2, u = 3, m = 2, i = 1, l = 2, b = 2 }
local sub = string.sub

local is_quick = not memory_error and not is_asking
local all_were_open = false -- free and without waiters, of the keys that the batch would lock
local is_touched = {}

-- One call asks for the whole batch.
local function survey()
    local asked, count = {}, 0
    for place in string.gmatch(VERBS, '()[tw]') do
        local key = keys[place + 2]
        asked[count + 1], asked[count + 2], count = key, key .. ' queue', count + 2
    end
    all_were_open = count > 2 and call('EXISTS', unpack(asked)) == 0
end

local function perform(verb, key, first, second, third, fourth)
    local result
    if verb == 'r' then
        result = release_plain(key, first)
    elseif verb == 'e' then
        result = extend_plain(key, first, second)
    elseif (verb == 't' or verb == 'w') and is_quick and
        (all_were_open and not is_touched[key] or call('EXISTS', key, key .. ' queue') == 0) then
        result = grant_plain(key, first, second, third)
    end
    is_touched[key] = true
    return result or require('verbs')(verb)(key, first, second, third, fourth)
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

local results, at = {}, FIRST_ARGUMENT
if is_quick and #VERBS > 1 then
    pcall(survey)
end
for i = 1, #VERBS do
    local verb = sub(VERBS, i, i)
    local is_done, result =
        pcall(perform, verb, keys[i + 2], argv[at], argv[at + 1], argv[at + 2], argv[at + 3])
    results[i] = is_done and result or type(result) == 'table' and result.err or tostring(result)
    at = at + ARGUMENTS[verb]
end

local warning = ''

-- For a step that the batch can do without.
local function attempt(step)
    local is_done, result = pcall(step)
    if is_done then
        return result
    end
    warning = type(result) == 'table' and result.err or tostring(result)
end

if is_new then
    attempt(require('brokers').forget_old)
end
local mail = has_mail and (attempt(require('notice').collect_mail) or '*') or ''
local woken = next(changed) and attempt(wake_waiters) or ''
return { RAN, now, results, mail, woken, warning }
