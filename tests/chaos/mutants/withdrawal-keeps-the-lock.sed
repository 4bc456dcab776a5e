s/if holder and holder.session == session then/if false then/
