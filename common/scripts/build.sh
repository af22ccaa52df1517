#!/usr/bin/env bash
# Usage: build.sh BUILD_FOLDER JOBS TARGET...
# Builds the targets, and prints only what the compiler has to say. A terminal also gets one line
# that shows the progress.
set -euo pipefail

# clang refuses a precompiled header once a package has replaced a header in it. Ninja does not
# notice that, because the new file keeps the date of its package.
find "$1" -name '*.pch' ! -newer /var/lib/dpkg/status -delete 2>/dev/null || true

build=(cmake --build "$1" --parallel "$2" --target "${@:3}")
if [[ -t 1 && -f $1/build.ninja ]]; then
  "${build[@]}"
else
  "${build[@]}" 2>&1 | sed -u -E '/^(\[[0-9]+\/[0-9]+\] |\[ *[0-9]+%\] |-- |ninja: no work to do)/d'
fi
