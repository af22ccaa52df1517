#!/usr/bin/env bash
# Usage: soak.sh BUILD_FOLDER PATTERN [OPTION...]
# Runs `fibbench soak OPTION...` on each server whose name matches, and lists those that fail.
set -euo pipefail
bin=$1/bin pattern=$2 options=("${@:3}")
if grep -q '^FIBLOOP_SANITIZE:STRING=.' "$1/CMakeCache.txt"; then options+=(--sanitized); fi
passed=0 skipped=0 failed=()

# try NAME COMMAND...: the command exits with 77 if it lacks an optional package.
try() {
  [[ $1 =~ $pattern ]] || return 0
  echo "$1"
  local code=0
  "${@:2}" || code=$?
  case $code in
    0) ((++passed)) ;;
    77) ((++skipped)) && echo "  skipped: it needs optional packages, which 'make deps-all' installs" ;;
    *) failed+=("$1") ;;
  esac
}

soak() { "$bin/fibbench" soak "${options[@]}" -- "$bin/$1" --port 0 "${@:2}"; }

links() { [[ $(ldd "$bin/capstone") == *"$1"* ]]; }

# The worker is started as the server's child, so that both are measured and end together.
# shellcheck disable=SC2016
with_worker='read -r < <(exec "$0" --worker "$REDIS_URL") && exec "$0" --offload "$REDIS_URL" "$@"'

soak_capstone() {
  local backend=$1 offload=$2
  [[ $backend != libuv ]] || links libuv || return 77
  if [[ $offload == redis ]]; then
    links libhiredis || return 77
    "$bin/with_databases" redis -- "$bin/fibbench" soak "${options[@]}" -- \
      bash -c "$with_worker" "$bin/capstone" --port 0 --backend "$backend"
  else
    soak capstone --backend "$backend" --offload "$offload"
  fi
}

soak_http() {
  ! grep -q 'this build has no --http' "$bin/capstone" || return 77
  "$bin/fibbench" soak "${options[@]}" --http -- "$bin/capstone" --port 0 --http 0 --offload "$1"
}

try stage1 soak stage1_blocking
try stage2 soak stage2_generators
try stage3 soak stage3_select_scheduler
try stage4 soak stage4_fibers
try stage5-select soak stage5_async_socket --poller select
try stage5-epoll soak stage5_async_socket --poller epoll
try stage6 soak stage6_timers
try stage7 soak stage7_promises
try stage8 soak stage8_streams
try stage9 soak stage9_workers
try stage10 soak stage10_cancellation
for backend in epoll select libuv; do
  for offload in off threads processes redis; do
    try "capstone-$backend-$offload" soak_capstone "$backend" "$offload"
  done
done
for offload in off threads processes; do try "capstone-http-$offload" soak_http "$offload"; done

if ((passed + skipped + ${#failed[@]} == 0)); then
  echo "No server's name matches '$pattern'; try stage3, capstone or epoll-threads." >&2
  exit 2
fi
echo "$passed passed, $skipped skipped, ${#failed[@]} failed${failed[*]:+: ${failed[*]}}"
((${#failed[@]} == 0))
