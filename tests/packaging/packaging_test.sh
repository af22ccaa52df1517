#!/usr/bin/env bash
# Usage: packaging_test.sh TEST BUILD_FOLDER
# Takes the library into an outside project, in each of the ways that docs/library.md gives.
set -euo pipefail

build=$2
IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
dependencies=("${prefixes[@]/%//include}")
fixtures=tests/packaging/fixtures
scratch=$(mktemp -d -t "fibloop test XXXXXX")
trap 'rm -rf "$scratch"' EXIT
project=$scratch/hello
mkdir "$project"

fail() {
  echo "$1" >&2
  exit 1
}

# build_and_run FIXTURE [CMAKE_ARGUMENT...]
build_and_run() {
  cp $fixtures/main.cpp "$fixtures/$1/CMakeLists.txt" "$project"
  cmake -S "$project" -B "$project/build" "${@:2}"
  cmake --build "$project/build"
  [[ $("$project/build/hello") == "the answer is 42" ]] || fail "the program's output is wrong"
}

expect_the_library_alone() {
  local built
  built=$(find "$project/build" -name '*.o' -path '*.dir/*' | grep -o '[^/]*\.dir' | sort -u | xargs)
  [[ $built == "fibloop.dir fibloop_base.dir hello.dir" ]] || fail "it built: $built"
  cmake --install "$project/build" --prefix "$scratch/theirs"
  [[ ! -e $scratch/theirs ]] || fail "fibloop joined the outside project's installation"
  grep -qx 'CMAKE_BUILD_TYPE:STRING=' "$project/build/CMakeCache.txt" || fail "it set the build type"
}

an_installed_copy_is_found_after_it_has_moved() {
  cmake --install "$build" --prefix "$scratch/first"
  mv "$scratch/first" "$scratch/second"
  local text
  text=$(find "$scratch/second" -name '*.cmake' -exec cat {} +)
  # It names its dependencies, which `make test-newest` keeps in the build folder.
  for prefix in "${prefixes[@]}"; do text=${text//"$prefix"/}; done
  if grep -F -e "$PWD/" -e "$build/" <<<"$text"; then
    fail "the installed copy refers to the source or the build folder"
  fi
  build_and_run find_package -DCMAKE_PREFIX_PATH="$scratch/second"
}

every_installed_layer_links_and_a_missing_one_is_named() {
  cmake --install "$build" --prefix "$scratch/installed"
  local layers configure=(cmake -S "$fixtures/components" -B "$project")
  layers=$(find "$scratch/installed" -name 'libfibloop_*.a' | sed 's/.*libfibloop_//; s/\.a$/;/' | tr -d '\n')
  "${configure[@]}" -DCMAKE_PREFIX_PATH="$scratch/installed" -DLAYERS="${layers}fibloop"
  cmake --build "$project"
  if "${configure[@]}" -DLAYERS=gopher 2>"$scratch/errors"; then fail "it found fibloop::gopher"; fi
  grep 'has no fibloop::gopher' "$scratch/errors"
}

# With -I, as add_subdirectory gives them: a compiler keeps quiet about system headers.
the_headers_in_the_manual_give_no_warning() {
  cmake --install "$build" --prefix "$scratch/installed"
  grep -rhoE --include='*.md' --include='*.cpp' '<fibloop/[a-z_/]+\.hpp>' docs | sort -u |
    sed 's/^/#include /' >"$scratch/all.cpp"
  grep -q fibloop/http.hpp "$scratch/all.cpp"
  "$CXX" -std=c++20 -fsyntax-only -Wall -Wextra -Wpedantic -Werror -I "$scratch/installed/include" \
    "${dependencies[@]/#/-isystem}" "$scratch/all.cpp"
}

the_package_holds_what_is_installed() {
  cpack --config "$build/CPackConfig.cmake" -B "$scratch"
  mkdir "$scratch/unpacked"
  tar -xf "$scratch"/fibloop-*.tar.gz -C "$scratch/unpacked" --strip-components=1
  cmake --install "$build" --prefix "$scratch/installed"
  diff -r "$scratch/installed" "$scratch/unpacked"
}

installing_too_early_names_the_target_to_build() {
  cmake -S . -B "$scratch/build" -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON
  if cmake --install "$scratch/build" --prefix "$scratch/installed" 2>"$scratch/errors"; then
    fail "it installed a library that is not built"
  fi
  grep -e '--target fibloop_libraries' "$scratch/errors"
}

fetch_content_builds_the_library_alone() {
  command -v git || exit 77
  # A repository of the files as they are now, whether or not they are committed.
  local git=(git --git-dir "$scratch/fibloop.git" --work-tree .)
  git init --quiet --bare --initial-branch main "$scratch/fibloop.git"
  "${git[@]}" add CMakeLists.txt stage* common docs tests
  "${git[@]}" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
    commit --quiet --message snapshot
  build_and_run fetch_content -DFIBLOOP_URL="file://${scratch// /%20}/fibloop.git"
  expect_the_library_alone
}

add_subdirectory_builds_the_library_alone() {
  ln -s "$PWD" "$project/fibloop"
  build_and_run add_subdirectory
  expect_the_library_alone
}

"$1"
