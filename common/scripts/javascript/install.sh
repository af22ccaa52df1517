#!/usr/bin/env bash
# Installs the packages of package-lock.json beside it, unless they are there already.
set -euo pipefail
cd "$(dirname "$0")"

cmp -s package-lock.json node_modules/installed-lock.json && exit
echo "Missing packages: those of $PWD/package-lock.json" >&2
if ! ../may_install.sh npm; then
  echo "To install them, run $PWD/install.sh" >&2
  exit 1
fi
npm ci
cp package-lock.json node_modules/installed-lock.json
