
-- Runs the batch. Each operation has one key, and a verb with its arguments in ARGV. Its result is
-- a number (OK, with that value), a list that starts with a status, or the text of an error.
-- Nothing may raise an error once the batch is admitted: to the daemon that means "did not run".

local HANDLERS = {
    lock = quick_lock, claim = claim, release = quick_release, withdraw = withdraw, extend = extend,
    update = update, resume = resume, info = info, list = list, ['break'] = break_holds,
}
local ARGUMENTS = {
    lock = 5, claim = 5, release = 2, withdraw = 4, extend = 3, update = 4, resume = 3, info = 1,
    list = 2, ['break'] = 2,
}

local refusal, earlier_mail, is_new = admit_batch()
if refusal then
    return refusal
end

local warning = ''

local function text_of(failure)
    return type(failure) == 'table' and failure.err or tostring(failure)
end

-- For a step that the batch can do without.
local function attempt(step, argument)
    local is_done, result = pcall(step, argument)
    if is_done then
        return result
    end
    warning = text_of(result)
end

local verbs, at = {}, FIRST_OPERATION
for i = 1, #keys - 2 do
    verbs[i] = argv[at]
    at = at + 1 + ARGUMENTS[verbs[i]]
end
attempt(survey, verbs)

local results = {}
at = FIRST_OPERATION
for i, verb in ipairs(verbs) do
    local is_done, result = pcall(HANDLERS[verb], keys[i + 2],
        argv[at + 1], argv[at + 2], argv[at + 3], argv[at + 4], argv[at + 5])
    results[i] = is_done and result or text_of(result)
    at = at + 1 + ARGUMENTS[verb]
end

if is_new then
    attempt(forget_old_brokers)
end
local mail = attempt(collect_mail, earlier_mail) or '*'
local woken = attempt(wake_waiters) or {}
return { RAN, now, results, mail, woken, warning }
