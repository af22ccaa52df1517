#!/usr/bin/env bash
# Usage: workshop.sh ACTION EXERCISE [ARGUMENT...]
# The work behind workshop.mk.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/../../.."
# shellcheck source=common/workshop/scripts/workshop_copies.sh
source common/workshop/scripts/workshop_copies.sh
# shellcheck source=common/workshop/scripts/workshop_earlier.sh
source common/workshop/scripts/workshop_earlier.sh

action=$1
exercise=${2#stage}
copy=$(copy_of "$exercise")
record=$copy/progress.txt

# derive FOLDER [GAPS]: fills a folder with the real sources, less the gaps.
derive() {
  local gaps=${2:-$exercises/$exercise/gaps.txt} name file
  while read -r name; do
    [[ " ${files[*]##*/} " == *" $name "* ]] || fail "$gaps: there is no $name in exercise $exercise"
  done < <(awk '/^@@ / { print $2 }' "$gaps")
  mkdir -p "$1"
  for file in "${files[@]}"; do
    awk -v name="${file##*/}" -f common/workshop/scripts/cut_gaps.awk "$gaps" "$file" >"$1/${file##*/}"
  done
}

require_record() {
  [[ -e $copy ]] || fail "You have no copy of exercise $exercise yet. Run: make exercise-$exercise"
  local version
  version=$(field "$record" version)
  [[ -n $version ]] ||
    fail "$record is missing or has no version. Run: echo version=$record_version > '$record'"
  [[ $version == 1 || $version == "$record_version" ]] ||
    fail "$record has version '$version', and this workshop reads versions 1 and $record_version." \
      "Update the repository, or move $copy away and run: make exercise-$exercise"
}

# Succeeds if the learner has a copy that this script understands.
require() {
  require_record
  local file mark
  for file in "${files[@]}"; do
    [[ -f $copy/${file##*/} ]] || fail "$copy/${file##*/} is missing. Put it back, or copy $file."
    mark=$(od -An -N2 -tx1 "$copy/${file##*/}")
    [[ $mark != " ff fe" && $mark != " fe ff" ]] || fail "$copy/${file##*/} is saved as UTF-16. Save it as UTF-8."
  done
}

# write_record FOLDER HINTS_SHOWN SOLVED_CHECKSUM
write_record() {
  printf 'version=%s\nhints_shown=%s\nsolved=%s\n' $record_version "$2" "$3" >"$1/progress.txt.new"
  mv "$1/progress.txt.new" "$1/progress.txt"
}

# Work is done aside, in $draft, so that a failure leaves no half copy.
make_draft_folder() {
  mkdir -p "$copies"
  draft=$(mktemp -d "$copies/.draft.XXXXXX")
  trap 'rm -rf "$draft"' EXIT
}

# Makes a starter in $draft/copy.
make_draft() {
  make_draft_folder
  derive "$draft/copy"
  take_solved_stages "$draft/copy"
  [[ -z $(earlier_originals) ]] || list_inherited "$draft/copy" >"$draft/copy/inherited.txt"
  write_record "$draft/copy" 0 ""
}

# Lists the TODOs in this exercise's own files. Any in earlier files are left over from solved ones.
todos() {
  local file
  for file in $(own_originals); do
    grep -HnoIs 'TODO [0-9].*' "$copy/${file##*/}" || true
  done | tr -d '\r' | sort -t: -k3 | sed 's/^/  /; s/:TODO/: TODO/' | wrap
  credits | wrap
}

lay() {
  if [[ -e $copy || -L $copy ]]; then
    echo "$copy is there already, and stays as it is. To start afresh: make reset-$exercise"
  else
    make_draft
    mv -T "$draft/copy" "$copy"
  fi
  printf '\nExercise %s: %s\n' "$exercise" "$(setting "$exercise" title)"
  todos
  printf '\nRead %s, edit, and run: make check-%s\n' "$(setting "$exercise" chapter)" "$exercise"
}

# The folder itself stays, since an editor or a shell may be in it.
reset() {
  [[ -d $copy ]] || fail "You have no copy of exercise $exercise yet. Run: make exercise-$exercise"
  local backup
  make_draft
  backup=$(new_backup_folder "${copy##*/}")
  find "$copy/" -mindepth 1 -maxdepth 1 -exec mv -t "$backup" {} +
  mv "$draft"/copy/* "$copy"
  echo "$copy is the starter again. What was in it is now in $backup."
}

# compile BUILD_FOLDER JOBS TARGET: sets $compiled to the checksum of what was compiled.
compile() {
  # The objects depend on this file, so a copy that was put back with old dates is compiled too.
  local sum=$1/my_${copy##*/}.sum
  compiled=$(checksum "$copy")
  [[ $(text "$sum") == "$compiled" ]] || echo "$compiled" >"$sum"
  common/scripts/build.sh "$@"
}

fail_to_compile() { fail "" "$copy does not compile yet. Start with the first error above."; }

# build BUILD_FOLDER JOBS
build() { compile "$1" "$2" "my_${copy##*/}" || fail_to_compile; }

# check BUILD_FOLDER JOBS
check() {
  local program=checked_${copy##*/} report=$1/my_${copy##*/}.report
  read -ra tools <<<"$(setting "$exercise" needs)"
  [[ $exercise != [0-9]* ]] || tools+=(fibbench)
  [[ -e $1/bin/$program ]] || echo "Building the check, which takes a while the first time."
  if ! compile "$1" "$2" "$program" "${tools[@]}"; then
    blame_earlier_files "$1" "$2" -1
    fail_to_compile
  fi
  echo
  if common/workshop/tutor/explain.sh "$exercise" "$1/bin" "$1/bin/$program" "$copy" | tee "$report"; then
    write_record "$copy" "$(hints_shown)" "$compiled"
    echo "Exercise $exercise is solved. Compare yours with ours: make solution-$exercise"
  else
    # A text that passed earlier counts again if it is put back, unless it is the one that fails now.
    [[ $(field "$record" solved) != "$compiled" ]] || write_record "$copy" "$(hints_shown)" ""
    blame_earlier_files "$1" "$2" "$(count_passes <"$report")"
    [[ -z ${WORKSHOP_WATCHING:-} ]] || fail "Exercise $exercise is not solved yet."
    fail "Exercise $exercise is not solved yet. For a hint: make hint-$exercise" \
      "(The error from make below says only that. Your set-up is fine.)"
  fi
}

hints_shown() { field "$record" hints_shown | grep -x '[0-9]' || echo 0; }

hint() {
  require_record
  local hints=$exercises/$exercise/hints.txt shown total
  shown=$(hints_shown)
  total=$(grep -c '^Hint ' "$hints")
  shown=$((shown < total ? shown + 1 : total))
  awk -v shown=$shown '/^Hint / && ++seen > shown { exit } { print }' "$hints" | fmt -w "${COLUMNS:-100}"
  write_record "$copy" $shown "$(field "$record" solved)"
  if ((shown < total)); then
    echo "For the next one, ask again."
  else
    printf '\nThat was the last hint. For the answer, run: make solution-%s\n' "$exercise"
  fi
}

# show_diff OLD NEW: fails if they are the same.
show_diff() {
  local status=0
  diff -ua --ignore-trailing-space --ignore-blank-lines --color=auto --label "$1" --label "$2" <(text "$1" | awk 1) <(text "$2") || status=$?
  ((status <= 1)) || exit "$status"
  ((status == 1))
}

solution() {
  require
  local file same=true
  for file in $(own_originals); do
    if show_diff "$copy/${file##*/}" "$file"; then same=false; fi
  done
  if $same; then echo "$copy is the same as ${files[0]%/*}."; fi
}

# changes EARLIER_STAGE FILE: either may be empty.
changes() {
  local earlier=${1:-} only=${2:-} name
  local -A old=() new=()
  if [[ -z $earlier && $exercise =~ ^([2-9]|10)$ ]]; then earlier=$((exercise - 1)); fi
  if [[ -z $earlier ]]; then
    echo "Exercise $exercise builds on no earlier stage. Read it whole:" "${files[@]}"
    return
  fi
  require_exercise "$earlier"
  for name in $(originals "$earlier"); do old[${name##*/}]=$name; done
  for name in "${files[@]}"; do new[${name##*/}]=$name; done
  [[ -z $only || -n ${old[$only]:-}${new[$only]:-} ]] || fail "Neither stage has a file $only."
  # Stage 2's demo is a lesson of its own, and no part of the server.
  for name in ${only:-$(printf '%s\n' "${!old[@]}" "${!new[@]}" | sort -u | grep -v '^demo\.')}; do
    show_diff "${old[$name]:-/dev/null}" "${new[$name]:-/dev/null}" || true
  done
}

measure_terminal
require_exercise "$exercise"
mapfile -t files < <(originals "$exercise")

case $action in
  derive | changes) "$action" "${@:3}" ;;
  lay | reset | rebase | require | todos | build | check | hint | solution)
    migrate_copies
    "$action" "${@:3}"
    ;;
  *) fail "workshop.sh: unknown action: $action" ;;
esac
