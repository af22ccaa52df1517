#!/usr/bin/env bash
# Usage: compiler.sh [FIRST_CHOICE]
# Prints the path of a compiler that passes compiler_probe.cpp, and fails if there is none.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
ulimit -c 0 # The probe may crash.

passes() {
  "$1" -std=c++20 "$(dirname "$0")/compiler_probe.cpp" -o "$scratch/probe" &&
    timeout 10 "$scratch/probe"
}

# After the system's own and the one that CI uses comes any other, the highest version first.
mapfile -t others < <(compgen -c | grep -xE '(g|clang)\+\+(-[0-9]+)?' | sort -ru --version-sort)
for name in "$@" c++ clang++-19 "${others[@]}"; do
  if path=$(command -v "$name") && passes "$path" &>/dev/null; then
    echo "$path"
    exit
  fi
done
exit 1
