#!/usr/bin/env bash
# Usage: workshop.sh ACTION N [ARGUMENT...]
# The work behind workshop.mk. Exercise N is described by docs/workshop/exercises/N.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/../.."

action=$1
number=$2
exercises=docs/workshop/exercises
copy=${FIBLOOP_COPIES:-my}/stage$number
record=$copy/progress.txt
record_version=1

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# text FILE: its lines, whatever editor saved it last. A missing file has none.
text() { [[ ! -e $1 ]] || LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//; s/\r/\n/g' "$1"; }

# field FILE NAME: the value of a NAME=VALUE line.
field() { text "$1" | sed -n "s/[[:space:]]*\$//; s/^[[:space:]]*$2 *= *//p"; }

# setting NAME [N]
setting() {
  local file=$exercises/${2:-$number}/exercise.txt
  [[ -f $file ]] || fail "There is no exercise ${2:-$number}. There are: $(cd $exercises && echo [0-9]*)."
  field "$file" "$1"
}

# derive FOLDER [GAPS]: fills a folder with the real sources, less the gaps.
derive() {
  local gaps=${2:-$exercises/$number/gaps.txt} name
  while read -r name; do
    [[ -f $source/$name ]] || fail "$gaps: there is no $source/$name"
  done < <(awk '/^@@ / { print $2 }' "$gaps")
  mkdir -p "$1"
  for name in "${files[@]}"; do
    awk -v name="$name" -f common/scripts/cut_gaps.awk "$gaps" "$source/$name" >"$1/$name"
  done
}

# Succeeds if the learner has a copy that this script understands.
require() {
  [[ -e $copy ]] || fail "You have no copy of exercise $number yet. Run: make exercise-$number"
  local version name
  version=$(field "$record" version)
  [[ -n $version ]] ||
    fail "$record is missing or has no version. Run: echo version=$record_version > '$record'"
  [[ $version == "$record_version" ]] ||
    fail "$record has version '$version', and this workshop reads version $record_version." \
      "Update the repository, or move $copy away and run: make exercise-$number"
  for name in "${files[@]}"; do
    [[ -f $copy/$name ]] || fail "$copy/$name is missing. Put it back, or copy $source/$name."
  done
}

# write_record FOLDER HINTS_SHOWN
write_record() {
  printf 'version=%s\nhints_shown=%s\n' $record_version "$2" >"$1/progress.txt.new"
  mv "$1/progress.txt.new" "$1/progress.txt"
}

lay() {
  if [[ -e $copy || -L $copy ]]; then
    echo "$copy is there already, and stays as it is. To start afresh, move it away first."
  else
    # Made aside and then renamed, so that a failure leaves no half copy.
    mkdir -p "$(dirname "$copy")"
    draft=$(mktemp -d "$copy.XXXXXX")
    trap 'rm -rf "$draft"' EXIT
    derive "$draft/copy"
    write_record "$draft/copy" 0
    mv -T "$draft/copy" "$copy"
  fi
  printf '\nExercise %s: %s\n' "$number" "$(setting title)"
  grep -rnoI 'TODO.*' "$copy" | tr -d '\r' | sort -t: -k3 | sed 's/^/  /' || true
  printf '\nRead %s, edit, and run: make check-%s\n' "$(setting chapter)" "$number"
}

# build BUILD_FOLDER JOBS
build() {
  # The objects depend on this file, so a copy that was put back with old dates is compiled too.
  local checksum
  checksum=$(cd "$copy" && cksum "${files[@]}")
  [[ $(text "$1/my_stage$number.sum") == "$checksum" ]] || echo "$checksum" >"$1/my_stage$number.sum"
  cmake --build "$1" --parallel "$2" --target "my_stage$number" ||
    fail "" "$copy does not compile yet. Start with the first error above."
}

# check BUILD_FOLDER JOBS
check() {
  local needs log
  read -ra needs <<<"$(setting needs)"
  if ((${#needs[@]} > 0)); then
    [[ -e $1/bin/${needs[0]} ]] || echo "Building ${needs[*]}, which takes a while the first time."
    log=$(cmake --build "$1" --parallel "$2" --target "${needs[@]}" 2>&1) || fail "$log"
  fi
  echo
  if BIN=$1/bin PROGRAM=$1/bin/my_stage$number bash -c "$(setting check)"; then
    echo "Exercise $number is solved. Compare yours with ours: make solution-$number"
  else
    fail "Exercise $number is not solved yet. Start with the first FAIL, or run: make hint-$number" \
      "(The error from make below says only that. Your set-up is fine.)"
  fi
}

hint() {
  require
  local hints=$exercises/$number/hints.txt shown total
  shown=$(field "$record" hints_shown)
  [[ $shown =~ ^[0-9]$ ]] || shown=0
  total=$(grep -c '^Hint ' "$hints")
  shown=$((shown < total ? shown + 1 : total))
  awk -v shown=$shown '/^Hint / && ++seen > shown { exit } { print }' "$hints"
  write_record "$copy" $shown
  if ((shown < total)); then
    echo "For the next one, run this again."
  else
    printf '\nThat was the last hint. For the answer, run: make solution-%s\n' "$number"
  fi
}

# show_diff OLD NEW: fails if they are the same.
show_diff() {
  local status=0
  diff -u --color=auto --label "$1" --label "$2" <(text "$1") <(text "$2") || status=$?
  ((status <= 1)) || exit "$status"
  ((status == 1))
}

solution() {
  require
  local name same=true
  for name in "${files[@]}"; do
    if show_diff "$copy/$name" "$source/$name"; then same=false; fi
  done
  if $same; then echo "$copy is the same as $source."; fi
}

# changes [EARLIER_N]
changes() {
  local earlier name
  if (($# > 0)); then earlier=$(setting source "$1"); else earlier=$(setting previous); fi
  if [[ -z $earlier ]]; then
    echo "Exercise $number builds on no earlier stage. Read it whole:" "${files[@]/#/$source/}"
    return
  fi
  # Stage 2's demo is a lesson of its own, and no part of the server.
  { printf '%s\n' "${files[@]}" && sources_in "$earlier"; } | sort -u | grep -v '^demo\.' |
    while read -r name; do show_diff "$earlier/$name" "$source/$name" || true; done
}

sources_in() { (cd "$1" && printf '%s\n' *.cpp *.hpp); }

source=$(setting source)
read -ra files <<<"$(setting files)"
((${#files[@]} > 0)) || mapfile -t files < <(sources_in "$source")

case $action in
  lay | derive | require | build | check | hint | solution | changes) "$action" "${@:3}" ;;
  *) fail "workshop.sh: unknown action: $action" ;;
esac
