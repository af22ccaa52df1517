# shellcheck shell=bash disable=SC2034
# What the exercises' own check scripts share. They source it, and explain.sh runs them.
set -euo pipefail

# shellcheck source=common/workshop/tutor/form.sh
source common/workshop/tutor/form.sh

trap '' PIPE
scratch=$(mktemp -d)
clean_up() {
  local job
  for job in $(jobs -p); do disown "$job" && kill -KILL "$job"; done 2>/dev/null || true
  rm -rf "$scratch"
}
trap clean_up EXIT

# fail PROBE TITLE WHAT_I_DID WHAT_HAPPENED LIKELY_CAUSE
fail() { diagnosis "$@" "$CHAPTER" || exit 1; }

# now_ms VARIABLE
now_ms() { printf -v "$1" %s $((${EPOCHREALTIME/[.,]/} / 1000)); }

running() { kill -0 "$1" 2>/dev/null; }
ended() { ! running "$1"; }

# settles CONDITION...: waits until the command succeeds. Fails once the server and this script's
# other jobs have all slept for a second, so a busy machine makes a check slower, but not stricter.
settles() {
  local deadline=$((SECONDS + 30)) job last_busy now
  now_ms last_busy
  while now_ms now && ! "$@"; do
    for job in $(jobs -p); do
      if grep -qs '^State:.[RD]' "/proc/$job"/task/*/status; then last_busy=$now; fi
    done
    ((now - last_busy < 1000 && SECONDS < deadline)) || return 1
    sleep 0.03
  done
}

logged() { grep -q "$1" "$scratch/log"; }

# start_server ARGUMENT...: starts the program, which is to pick a free port.
# Sets $server to its process, and $address to a path to open.
start_server() { start_program "$PROGRAM" "$@"; }

# start_program COMMAND...: the same for another server.
start_program() {
  rm -f "$scratch/log" # An earlier server may still be writing to it.
  : >"$scratch/log"
  "$@" >>"$scratch/log" 2>&1 &
  server=$!
  settles logged '^listening on' || {
    echo "FAIL  start             the server does not say that it listens" && cat "$scratch/log" && exit 1
  }
  address=/dev/tcp/127.0.0.1/$(sed -n 's/^listening on .*://p' "$scratch/log")
}

# replies DESCRIPTOR LINE: whether that is the next line from the server. Sets $came to what was.
replies() {
  local line
  came="Nothing came."
  settles read -t 0 -u "$1" && read -r -t 10 -u "$1" line 2>/dev/null || return 1
  came="What came was \"${line:0:60}\"."
  [[ $line == "$2" ]]
}

# Sets $code to the exit code of the server, which has ended.
collect_exit_code() {
  code=0
  wait "$server" 2>/dev/null || code=$?
}

# Whether the server, which has ended, did so by returning from main.
returned_from_main() { [[ -e $TUTOR_REPORT.returned.$server ]]; }

last_words() { tail -n +2 "$scratch/log" | tail -n 1 | grep . || echo nothing.; }

# Has the tutor inside the server say at which line it is, to lead the next failure.
locate_server() { if kill -USR1 "$server" 2>/dev/null; then settles test -s "$TUTOR_REPORT" || true; fi; }

# How often the server's threads have gone to sleep or been interrupted.
switches() { cat "/proc/$server"/task/*/status | awk '/ctxt_switches/ { sum += $2 } END { print sum }'; }

# Whether the server sleeps through a third of a second, in one of three tries.
rests() {
  local before
  for _ in 1 2 3; do
    before=$(switches)
    sleep 0.3
    if [[ $(switches) == "$before" ]] && grep -q '^State:.S' "/proc/$server/status"; then return; fi
  done
  return 1
}
