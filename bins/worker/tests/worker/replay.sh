#!/bin/sh
# Stands in for a coding agent. Its nth start keeps its arguments, environment and prompt in $STATE, and plays the
# nth of $REPLAY: words such as `claude/tools:0`, a recording and an exit code, or `hang` to go on running.
n=$(($(cat "$STATE/starts" 2>/dev/null || echo 0) + 1))
echo "$n" >"$STATE/starts"
printf '%s\n' "$@" >"$STATE/arguments-$n"
env >"$STATE/environment-$n"
cat >"$STATE/prompt-$n"

play=$(echo "$REPLAY" | awk -v n="$n" '{ print (n < NF ? $n : $NF) }')
cd "$(dirname "$0")/recorded" || exit
cat "${play%:*}.jsonl" 2>/dev/null
{ cat "${play%:*}.stderr" >&3; } 3>&2 2>/dev/null
if [ "${play#*:}" = hang ]; then exec sleep 600; fi
exit "${play#*:}"
