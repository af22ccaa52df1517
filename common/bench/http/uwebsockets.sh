#!/usr/bin/env bash
# Usage: uwebsockets.sh CHECKOUT BUILD_FOLDER
# Builds uwebsockets.cpp as bin/http_uwebsockets, with the build folder's compiler and with the
# optimisations that the library's own build uses.
set -euo pipefail

checkout=${1/#\~/$HOME}
if [[ ! -f $checkout/src/App.h || ! -f $checkout/uSockets/src/libusockets.h ]]; then
  echo "$checkout needs src/App.h and uSockets/src/libusockets.h. To get both:" >&2
  echo "  git clone https://github.com/uNetworking/uWebSockets" >&2
  echo "  git -C uWebSockets submodule update --init uSockets" >&2
  exit 1
fi
checkout=$(realpath "$checkout")
build=$(realpath "$2")
source=$(realpath "$(dirname "$0")/uwebsockets.cpp")
compiler=$(sed -n 's/^CMAKE_CXX_COMPILER:[A-Z]*=//p' "$build/CMakeCache.txt")
flags=(-O3 -march=native -flto -w -DLIBUS_NO_SSL -DUWS_NO_ZLIB -I"$checkout/uSockets/src")

objects=$(mktemp -d)
trap 'rm -rf "$objects"' EXIT
cd "$objects"
echo "Building uWebSockets..."
"$compiler" "${flags[@]}" -x c -std=c11 -c "$checkout"/uSockets/src/{,eventing/}*.c
"$compiler" "${flags[@]}" -std=c++2b -I"$checkout/src" "$source" ./*.o -o "$build/bin/http_uwebsockets"
