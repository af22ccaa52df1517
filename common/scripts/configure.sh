#!/usr/bin/env bash
# Usage: configure.sh BUILD_FOLDER GROUPS [CMAKE_ARGUMENT...]
# Gets a build folder ready: installs what the groups of packages lack, chooses the compiler unless
# CXX names one, and runs CMake if anything has changed that the build would not notice by itself.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/../.."

build=$1
read -ra groups <<<"$2"
arguments=("${@:3}")
scripts=common/scripts
cache=$build/CMakeCache.txt
inputs_file=$build/configured-with.txt
probed_file=$build/probed-compiler.txt

fail() {
  echo "$1" >&2
  exit 1
}

cached() { [[ ! -f $cache ]] || sed -n "s/^$1:[A-Z]*=//p" "$cache"; }

# Tells one compiler from another, and from itself after an upgrade.
identify() { stat --dereference --format '%n %s %Y' "$1" 2>/dev/null; }

# The folder keeps its compiler if that passes the probe, which is run once.
sound_compiler() {
  local compiler
  compiler=$(cached CMAKE_CXX_COMPILER)
  if [[ ! -f $probed_file || $(identify "$compiler") != "$(<"$probed_file")" ]]; then
    compiler=$($scripts/compiler.sh "$compiler") || return
    identify "$compiler" >"$probed_file"
  fi
  echo "$compiler"
}

# CMake cannot change a folder's compiler, so the folder starts again, with the user's settings.
start_again() {
  local settings names='FIBLOOP_(INSTALL|SANITIZE|WERROR)'
  names+='|CMAKE_(BUILD_TYPE|CXX_FLAGS(_[A-Z]+)?|INSTALL_PREFIX|PREFIX_PATH|TOOLCHAIN_FILE)'
  mapfile -t settings < <(grep -E "^($names):[A-Z]+=." "$cache")
  arguments=("${settings[@]/#/-D}" "${arguments[@]}")
  rm -rf "$cache" "$inputs_file" "$build/CMakeFiles" "$build/Makefile"
  [[ ! -d $build/tests ]] || find "$build/tests" -name CMakeCache.txt -delete
}

# What CMake's results depend on, other than the files that it reads.
inputs() {
  printf '%s\n' "${CMAKE_PREFIX_PATH:-}" "${FIBLOOP_ACCEPT_GCC12:-}" "${FIBLOOP_COPIES:-my}"/*/*.cpp
  $scripts/setup.sh --list-missing
}

[[ ! -e $build/CMakeLists.txt ]] || fail "BUILD=$build holds sources. Name a folder for the build alone."
mkdir -p "$build"

for argument in "${arguments[@]}"; do
  if [[ $argument =~ ^-DCMAKE_CXX_COMPILER(:[A-Z]+)?=(.+) ]]; then CXX=${BASH_REMATCH[2]}; fi
done
if [[ -n ${CXX:-} ]]; then
  $scripts/setup.sh "${groups[@]}"
  compiler=$(command -v "$CXX" || command -v "${CXX%% *}") ||
    fail "CXX is '$CXX', and there is no such program. Without CXX, make chooses a compiler."
elif compiler=$(sound_compiler); then
  $scripts/setup.sh "${groups[@]}"
else
  echo "No compiler here gets C++20 coroutines right; g++ 12 does not." >&2
  $scripts/setup.sh compiler "${groups[@]}"
  compiler=$(sound_compiler) || fail "There is still none. Run 'make doctor' for the cause."
fi

if [[ -f $cache && ! $compiler -ef $(cached CMAKE_CXX_COMPILER) ]]; then
  echo "$build changes its compiler to $compiler, and is built again."
  start_again
fi

# A run without arguments keeps the last ones, as CMake's cache does.
now=$(inputs)
if [[ -f $cache && -f $inputs_file && $(tail -n +2 "$inputs_file") == "$now" ]]; then
  [[ -n ${arguments[*]} && $(head -n 1 "$inputs_file") != "${arguments[*]}" ]] || exit 0
fi
[[ -f $cache ]] || echo "Setting up $build with $compiler. The first build takes a while."
rm -f "$inputs_file"
CXX=${CXX:-$compiler} CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} \
  cmake -S . -B "$build" --log-level=WARNING "${arguments[@]}" >/dev/null
printf '%s\n' "${arguments[*]}" "$now" >"$inputs_file"
