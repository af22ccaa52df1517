#!/usr/bin/env bash
# Usage: configure_test.sh TEST
# How make gets a build folder ready. CXX is the compiler of the folder that the tests are in.
set -euo pipefail

scratch=$(mktemp -d -t "fibloop test XXXXXX")
trap 'rm -rf "$scratch"' EXIT
build=$scratch/build
export NO_INSTALL=1 FIBLOOP_COPIES=$scratch/my
unset CMAKE_GENERATOR FIBLOOP_ACCEPT_GCC12 MAKEFLAGS MFLAGS
quickly=-DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON

fail() {
  echo "$1" >&2
  exit 1
}

configure() { common/scripts/configure.sh "$build" build "$@"; }
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
require_gcc12() { command -v g++-12 >/dev/null || exit 77; }

# accepts TARGET: whether its main.cpp is compiled with the macro that accepts g++ 12.
accepts() {
  local command
  command=$(ninja -C "$build" -t commands "$1" | grep -e ' -c .*/main[.]cpp') || fail "there is no $1"
  [[ $command == *-DFIBLOOP_ACCEPT_GCC12* ]]
}

# runs_cmake COMMAND...
runs_cmake() {
  rm -f "$build/CPackConfig.cmake"
  "$@" || exit
  [[ -e $build/CPackConfig.cmake ]]
}

a_folder_made_with_gcc12_moves_to_a_sound_compiler_and_keeps_its_settings() {
  require_gcc12
  common/scripts/compiler.sh || exit 77
  CXX=g++-12 cmake -S . -B "$build" -G "Unix Makefiles" -DCMAKE_BUILD_TYPE=Debug $quickly
  (unset CXX && configure $quickly)
  "$(cached CMAKE_CXX_COMPILER)" -std=c++20 common/scripts/compiler_probe.cpp -o "$scratch/probe"
  "$scratch/probe"
  [[ $(cached CMAKE_BUILD_TYPE) == Debug ]] || fail "the build type was lost"
}

cxx_is_obeyed_but_gcc12_builds_a_copy_only_if_accepted() {
  require_gcc12
  make exercise-3 COPIES="$FIBLOOP_COPIES"
  CXX=g++-12 configure $quickly
  [[ $(cached CMAKE_CXX_COMPILER) == */g++-12 ]] || fail "CXX was not obeyed"
  accepts stage3_select_scheduler || fail "the real stage would be refused"
  if accepts my_stage3 || accepts checked_stage3; then fail "the copy would not be refused"; fi
  FIBLOOP_ACCEPT_GCC12=1 CXX=g++-12 configure
  accepts my_stage3 || fail "the copy would be refused although that was accepted"
}

cmake_runs_only_when_something_has_changed() {
  configure $quickly
  if runs_cmake configure $quickly; then fail "it ran again with the same arguments"; fi
  if runs_cmake configure; then fail "it ran again without arguments"; fi
  runs_cmake configure -DFIBLOOP_WERROR=ON || fail "it missed a new argument"
  make exercise-3 COPIES="$FIBLOOP_COPIES"
  runs_cmake configure || fail "it missed a new copy"
  echo "// An edit." >>"$FIBLOOP_COPIES/stage3/main.cpp"
  if runs_cmake configure; then fail "it ran again after an edit"; fi
}

a_precompiled_header_is_made_again_after_packages_have_changed() {
  [[ -e /var/lib/dpkg/status ]] || exit 77
  configure $quickly
  touch --reference /var/lib/dpkg/status --date '-1 minute' "$build/before.pch"
  touch --reference /var/lib/dpkg/status --date '+1 minute' "$build/after.pch"
  common/scripts/build.sh "$build" 1 help >/dev/null
  [[ ! -e $build/before.pch && -e $build/after.pch ]] || fail "the wrong ones were kept"
}

a_compiler_that_is_not_there_is_named() {
  if CXX=g++-99 configure 2>"$scratch/errors"; then fail "it succeeded"; fi
  grep "CXX is 'g++-99', and there is no such program" "$scratch/errors"
}

a_clone_that_asks_for_crlf_has_the_same_bytes() {
  command -v git || exit 77
  local git=(git --git-dir "$scratch/git") files=(.gitattributes Makefile common/scripts/*.* tests/fuzz)
  git init --quiet --bare "$scratch/git"
  "${git[@]}" --work-tree . add "${files[@]}"
  mkdir "$scratch/clone"
  "${git[@]}" --work-tree "$scratch/clone" -c core.autocrlf=true checkout-index --all
  for file in "${files[@]}"; do diff -r "$file" "$scratch/clone/$file"; done
}

"$1"
