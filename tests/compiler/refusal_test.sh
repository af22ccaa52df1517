#!/usr/bin/env bash
# Usage: refusal_test.sh TEST [COMPILER_OPTION...]
# What g++ 12 is refused, and what it may still compile.
set -euo pipefail
command -v g++-12 >/dev/null || exit 77

options=("${@:2}")
fixtures=tests/compiler/fixtures
compile() { LC_ALL=C g++-12 -std=c++20 -fsyntax-only "${options[@]}" "$@" 2>&1; }

# expect_refusal FILE: with one error, which names the remedy and the macro.
expect_refusal() {
  local errors
  errors=$(compile "$1" | grep 'error:' || true)
  echo "${errors:-$1 was not refused}"
  [[ $errors != *$'\n'* && $errors == *"g++ 12 miscompiles"*clang-19*FIBLOOP_ACCEPT_GCC12* ]]
}

the_natural_forms_are_refused() { expect_refusal tests/compiler/natural_forms_test.cpp; }

a_coroutine_is_refused_unless_accepted() {
  expect_refusal $fixtures/coroutine.cpp
  compile -DFIBLOOP_ACCEPT_GCC12 $fixtures/coroutine.cpp
}

a_generator_is_refused_unless_accepted() {
  expect_refusal $fixtures/generator.cpp
  compile -DFIBLOOP_ACCEPT_GCC12 $fixtures/generator.cpp
}

the_manuals_first_program_is_not_refused() { compile tests/packaging/fixtures/main.cpp; }

"$1"
