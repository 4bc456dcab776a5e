#!/bin/sh
# Prints the one script that the files of this folder make; batch.lua says how they fit together.
set -eu
cd "$(dirname "$0")"

cat batch.lua plain.lua
echo 'local modules, require = {}'
echo 'local function run_module(wanted)'
for file in *.lua; do
    case $file in
    batch.lua | plain.lua | dispatch.lua) ;;
    *) echo "if wanted == '${file%.lua}' then" && cat "$file" && echo end ;;
    esac
done
echo end
echo 'function require(name) modules[name] = modules[name] or run_module(name) return modules[name] end'
cat dispatch.lua
