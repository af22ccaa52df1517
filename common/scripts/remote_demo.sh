#!/usr/bin/env bash
# Usage: remote_demo.sh CAPSTONE [OPTION...]
# Runs two workers and a server on the Redis at REDIS_URL, until the server ends.
set -euo pipefail

trap 'jobs -p | xargs -r kill -INT 2>/dev/null; wait' EXIT
for _ in 1 2; do
  "$@" --worker "$REDIS_URL" --workers 1 &
  echo "a worker is process $!"
done
"$@" --offload "$REDIS_URL" --workers 2 &
wait $!
