#!/usr/bin/env bash
# Usage: build.sh BUILD_FOLDER JOBS TARGET...
# Builds the targets, and prints only what the compiler has to say. A terminal also gets one line
# that shows the progress.
set -euo pipefail

build=(cmake --build "$1" --parallel "$2" --target "${@:3}")
if [[ -t 1 && -f $1/build.ninja ]]; then
  "${build[@]}"
else
  "${build[@]}" 2>&1 | sed -u -E '/^(\[[0-9]+\/[0-9]+\] |\[ *[0-9]+%\] |-- |ninja: no work to do)/d'
fi
