#!/usr/bin/env bash
# Installs the packages of package-lock.json beside it, unless they are there already.
set -euo pipefail
cd "$(dirname "$0")"

if ! cmp -s package-lock.json node_modules/installed-lock.json; then
  npm ci
  cp package-lock.json node_modules/installed-lock.json
fi
