-- The function for each letter. A chain, since a table would have to load every module.

return function(verb)
    if verb == 't' then
        return require('lock').try
    elseif verb == 'w' then
        return require('lock').wait
    elseif verb == 'c' then
        return require('lock').claim
    elseif verb == 'x' then
        return require('unlock').withdraw
    elseif verb == 'r' then
        return require('unlock').release
    elseif verb == 'b' then
        return require('unlock').break_holds
    elseif verb == 'e' then
        return require('renew').extend
    elseif verb == 'u' then
        return require('renew').update
    elseif verb == 'm' then
        return require('renew').resume
    elseif verb == 'i' then
        return require('inspect').info
    end
    return require('inspect').list
end
