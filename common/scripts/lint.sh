#!/usr/bin/env bash
# Usage: lint.sh BUILD_FOLDER [PATTERN]
# Runs each language's formatter, linter and type checker on sources and tests. With a PATTERN,
# clang-tidy takes only the targets whose path matches. Its warnings are errors in CI only.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$1

# each PATTERN... -- COMMAND...: runs the command on the repository's files that match.
each() {
  local patterns=()
  while [[ $1 != -- ]]; do patterns+=("$1") && shift; done
  echo "lint: $2"
  git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" | xargs -0 -r "${@:2}"
}

each '*.cpp' '*.hpp' -- clang-format-19 --dry-run --Werror
each '*.sh' .ci/run -- shellcheck
each '*.py' -- /usr/bin/flake8 --max-line-length 100
each '*.py' ':!tests' -- /usr/bin/mypy --strict --cache-dir "$build/mypy"
git ls-files -z '*.go' | xargs -0 -n 1 go vet # Each file is a program.
unformatted=$(each '*.go' -- gofmt -d | tail -n +2)
[[ -z $unformatted ]] || { echo "$unformatted" && exit 1; }

tools=common/scripts/javascript
"$tools/install.sh"
PATH=$PWD/$tools/node_modules/.bin:$PATH
each '*.js' '*.mjs' -- eslint --config "$tools/eslint.config.mjs" --max-warnings 0
each '*.js' '*.mjs' ':!tests' ":!$tools/eslint.config.mjs" -- tsc --noEmit --allowJs --checkJs \
  --strict --skipLibCheck --target es2022 --module preserve --moduleDetection force \
  --typeRoots "$tools/node_modules/@types" --types node

# Most of clang-tidy's time goes to library headers, so it reads each target as one unit, and
# gets the usual ones precompiled. Versions before 22 also run their checks on those headers, and
# take three times as long.
echo "lint: clang-tidy"
common/scripts/configure.sh "$build" build -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
cmake "$build" >/dev/null # Nothing is built here, so nothing else would notice a new source file.
clang++-22 -std=c++20 -DFMT_SHARED -fpch-instantiate-templates common/cmake/common_headers.hpp \
  -o "$build/usual.pch"
run-clang-tidy-22 -quiet -p "$build" -config-file .clang-tidy -j "$(nproc)" \
  -extra-arg=-O0 -extra-arg=-include-pch -extra-arg="$(realpath "$build/usual.pch")" \
  -extra-arg=-Wno-unknown-warning-option ${CI:+-warnings-as-errors='*'} "${2:-.}" 2>&1 |
  sed -E '/^$|^\[.*clang-tidy|warnings? generated/d'
