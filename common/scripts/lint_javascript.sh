#!/usr/bin/env bash
# Runs ESLint on all of the repository's JavaScript, and TypeScript's checker on all but the tests.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=common/scripts/javascript
"$tools/install.sh"

scripts() { git ls-files -z --cached --others --exclude-standard -- '*.js' '*.mjs' "$@"; }

echo "lint: eslint"
scripts | xargs -0 "$tools/node_modules/.bin/eslint" --config "$tools/eslint.config.mjs" \
  --max-warnings 0

echo "lint: tsc"
scripts ':!tests' ":!$tools/eslint.config.mjs" | xargs -0 "$tools/node_modules/.bin/tsc" \
  --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2022 --module preserve \
  --moduleDetection force --typeRoots "$tools/node_modules/@types" --types node
