#!/usr/bin/env bash
# Usage: newest.sh BUILD_FOLDER
# Runs `make test`, with warnings as errors, on the packages of newest.yml. They are installed in
# the build folder, once; remove it to get newer ones.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v micromamba >/dev/null; then
  echo "This needs micromamba, to get the newest compiler and libraries from conda-forge." >&2
  exit 1
fi

list=common/scripts/newest.yml
prefix=$(realpath --canonicalize-missing "$1/environment")
if ! cmp -s $list "$prefix/installed.yml"; then
  echo "Installing the newest compiler and libraries in $1/environment"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --file $list
  cp $list "$prefix/installed.yml"
fi
micromamba list --prefix "$prefix" |
  awk '$1 ~ /^(gxx|cmake|libboost|fmt|cli11)$/ { print $1, $2 }' | paste -sd, | sed 's/,/, /g'

# Only the build tools go on PATH: the tests' servers and clients stay the system's.
mkdir -p "$prefix/tools"
ln -sf "$prefix"/bin/{cmake,cpack,ctest,ninja} "$prefix/tools"
export PATH=$prefix/tools:$PATH CXX=$prefix/bin/g++ CMAKE_PREFIX_PATH=$prefix

# The system's libraries were built for another compiler's runtime, so CMake must not find them.
only_the_prefix=(-DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}"=ONLY")
make --no-print-directory test BUILD="$1" \
  CMAKE_ARGS="-DFIBLOOP_WERROR=ON '-DCMAKE_FIND_ROOT_PATH=$prefix' ${only_the_prefix[*]}"
