#!/usr/bin/env bash
# Usage: check_wake_ups.sh PROGRAM
# A scheduler that sleeps in select and then wakes every task looks right from outside. Its
# narration gives it away: a silent client's task gets more than its first turn.
set -euo pipefail

narration=$(mktemp)
timeout 20 "$1" --port 0 --narrate >"$narration" 2>&1 &
trap 'kill $! 2>/dev/null; rm "$narration"' EXIT
until port=$(sed -n 's/^listening on .*://p' "$narration") && [[ -n $port ]]; do
  kill -0 $!
  sleep 0.02
done

exec 3<>"/dev/tcp/127.0.0.1/$port" 4<>"/dev/tcp/127.0.0.1/$port"
for n in 1 2 3 4 5; do
  echo $n >&4
  read -r -t 10 _ <&4
done

turns=$(grep -c '^task 2 runs' "$narration" || true)
if ((turns <= 1)); then
  printf '%s\n\n' "ok    wake-ups          a silent client's task is left in the waiting area"
  exit
fi
cat <<END
FAIL  wake-ups          tasks are woken for nothing
        what I did      One client stayed silent, while another sent five requests.
        what happened   The silent client's task got $turns turns. It needs only its first.
        likely cause    After select, only the ready sockets are left in the sets. Return just
                        those from poll, and move just their tasks to the ready queue.
        read            docs/workshop/3-select-scheduler.md#asking-the-kernel

END
exit 1
