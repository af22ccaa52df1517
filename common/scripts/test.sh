#!/usr/bin/env bash
# Usage: test.sh BUILD_FOLDER [CTEST_OPTION...]
# Runs CTest, and says how to get the tests that it skipped. With NO_SKIPS=1 a skip is a failure.
set -euo pipefail

log=$1/test.log
ctest --test-dir "$1" --output-on-failure --no-tests=error "${@:2}" | tee "$log"

if grep -q '(Skipped)$' "$log"; then
  echo "The skipped tests need optional packages, which 'make deps-all' installs."
  [[ ${NO_SKIPS:-0} == 0 ]]
fi
