# shellcheck shell=bash disable=SC2034
# What the exercises' own check scripts share. They source it, and get the program as $1.
set -euo pipefail

program=$1
scratch=$(mktemp -d)
clean_up() {
  local job
  for job in $(jobs -p); do disown "$job" && kill -KILL "$job"; done 2>/dev/null || true
  rm -rf "$scratch"
}
trap clean_up EXIT

# pass PROBE WHAT_HOLDS
pass() { printf 'ok    %-17s %s\n' "$1" "$2"; }

# fail PROBE HEADLINE WHAT_I_DID WHAT_HAPPENED LIKELY_CAUSE PAGE: in fibbench check's form.
fail() {
  printf 'FAIL  %-17s %s\n' "$1" "$2"
  shift 2
  local label
  for label in "what I did" "what happened" "likely cause" "read"; do
    fmt -w 76 <<<"$1" | sed "1s/^/$(printf '%8s%-16s' '' "$label")/; 2,\$s/^/$(printf '%24s' '')/"
    shift
  done
  echo
  exit 1
}

# Runs the program to its end. Sets $output to the start of what it printed, and $code.
run_to_end() {
  code=0
  output=$(timeout 10 stdbuf -oL "$program" 2>&1 | head -n 20) || code=$?
  ((code == 0)) || output+=$'\n'"[it ended with code $code]"
}

# $output on one line, for a diagnosis.
printed() { if [[ -z $output ]]; then echo "It printed nothing."; else echo "It printed: ${output//$'\n'/ | }"; fi; }

running() { kill -0 "$1" 2>/dev/null; }

# settles CONDITION...: waits until the command succeeds. Fails once the server and this script's
# other jobs have all slept for a second, so a busy machine makes a check slower, but not stricter.
settles() {
  local asleep=0 deadline=$((SECONDS + 20)) job
  until "$@"; do
    asleep=$((asleep + 1))
    for job in $(jobs -p); do
      if grep -qs '^State:.[RD]' "/proc/$job"/task/*/status; then asleep=0; fi
    done
    ((asleep <= 20 && SECONDS < deadline)) || return 1
    sleep 0.05
  done
}

logged() { grep -q "$1" "$scratch/log"; }

# Starts the program on a free port. Sets $server to its process, and $address to a path to open.
start_server() {
  : >"$scratch/log"
  "$program" 0 >>"$scratch/log" 2>&1 &
  server=$!
  settles logged '^listening on' || {
    echo "FAIL  start             the server does not say that it listens" && cat "$scratch/log" && exit 1
  }
  address=/dev/tcp/127.0.0.1/$(sed -n 's/^listening on .*://p' "$scratch/log")
}

# replies DESCRIPTOR LINE: whether that is the next line from the server.
replies() {
  local line
  settles read -t 0 -u "$1" && read -r -t 10 -u "$1" line 2>/dev/null && [[ $line == "$2" ]]
}
