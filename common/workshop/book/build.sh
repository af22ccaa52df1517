#!/usr/bin/env bash
# Usage: build.sh FIGURES_FOLDER BOOK_FOLDER
# Builds the book from the Markdown of the repository in the current folder, and from the figures
# that `make book` has recorded.
set -euo pipefail
here=$(dirname "$0")
pages=$(mktemp -d)
trap 'rm -rf "$pages"' EXIT

python3 -B "$here/gather.py" "$1" "$pages"
cp "$here/../../scripts/javascript/node_modules/@mermaid-js/tiny/dist/mermaid.tiny.js" "$pages"
BOOK_PAGES=$pages /usr/bin/mkdocs build --quiet --config-file "$here/mkdocs.yml" \
  --site-dir "$(realpath -m "$2")"
