#!/usr/bin/env bash
# Usage: test.sh BUILD_FOLDER JOBS [CTEST_OPTION...]
# Builds the stages, the capstone and the library for arm64, and runs their tests under qemu-user.
set -euo pipefail
cd "$(dirname "$0")/../../.."
scripts=common/scripts
build=$1 jobs=$2
programs=(servers walls traps capstone base loop async io explore threads programs net sql redis)

$scripts/setup.sh compiler build arm64
$scripts/arm64/emulate.sh true # Before the long build, not after it.
$scripts/arm64/sysroot.sh "$build/sysroot"
CXX=clang++-19 $scripts/configure.sh "$build" build \
  -DCMAKE_TOOLCHAIN_FILE="$PWD/common/cmake/Arm64.cmake" \
  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 -DCMAKE_UNITY_BUILD=ON
$scripts/build.sh "$build" "$jobs" "${programs[@]/%/_test}"

left_out=$scripts/arm64/left_out.txt
echo "$left_out names the tests that cannot work under an emulator."
$scripts/arm64/emulate.sh $scripts/test.sh "$build" --parallel "$jobs" \
  --tests-regex "^($(IFS='|' && echo "${programs[*]}"))[.]" \
  --exclude-regex "$(grep '^[A-Za-z]' $left_out | paste -sd '|')" "${@:3}"
