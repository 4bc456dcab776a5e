-- The parts in lua/ share their locals, so `make lint` checks the joined script.
std = "lua51"
read_globals = { "redis", "KEYS", "ARGV", "bit", "cjson", "cmsgpack", "struct" }
max_line_length = 100
