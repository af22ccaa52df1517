#!/usr/bin/env bash
# Usage: build.sh BUILD_FOLDER BOOK_FOLDER [COMPARE_OPTION...]
# Builds the book from the repository in the current folder, and from the timelines in the build
# folder. The chart is that of the last `make compare`, or else is measured now, with the options.
set -euo pipefail
build=$1
book=$(realpath -m "$2")
here=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
figures=$scratch/figures
pages=$scratch/pages
mkdir -p "$figures" "$pages/mermaid"

cp "$build"/timeline-*.html "$figures"
if [[ -e $build/compare.svg ]]; then
  cp --preserve=timestamps "$build/compare.svg" "$figures"
else
  echo "There is no chart from 'make compare', so a quick one is measured."
  "$build/bin/fibbench" compare --quick --scenario holding --retake-budget 0 \
    --chart "$figures/compare.svg" "${@:3}"
fi

python3 -B "$here/gather.py" "$figures" "$pages"
mermaid=$here/../../scripts/javascript/node_modules/@mermaid-js/tiny
cp "$mermaid/dist/mermaid.tiny.js" "$mermaid/LICENSE" "$pages/mermaid"
BOOK_PAGES=$pages /usr/bin/mkdocs build --quiet --config-file "$here/mkdocs.yml" --site-dir "$book"
