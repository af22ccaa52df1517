#!/usr/bin/env bash
# Usage: explain.sh EXERCISE BIN_FOLDER PROGRAM SOURCES
# Runs an exercise's check on PROGRAM, the checked build of the folder SOURCES. If the tutor inside
# it wrote a report, that takes the place of what the check saw from outside.
#
# A report has NAME=VALUE lines: probe, title, did, happened and cause; and stack and freed, which
# are lists of addresses. One with no title only says where the program was.
set -euo pipefail
# shellcheck source=common/workshop/tutor/form.sh
source "$(dirname "$0")/form.sh"

setting() { sed -n "s/^$1 *= *//p" "$(dirname "$0")/../exercises/$exercise/exercise.txt"; }

exercise=$1 bin=$2 shown_as=$4
sources=$(realpath "$shown_as")
CHAPTER=$(setting chapter)
TUTOR_STAGE=${exercise//[!0-9]/}$(setting stage)
export PROGRAM=$3 BIN=$bin CHAPTER TUTOR_STAGE
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export TUTOR_REPORT=$scratch/report
failure=$scratch/failure
unset UBSAN_OPTIONS
export ASAN_OPTIONS=detect_stack_use_after_return=0 # It is slow with a thousand fibers.

# The words of an exercise's `check` setting follow. This one runs its probes.cpp.
# shellcheck disable=SC2317
probes() {
  local output
  output=$(ASAN_OPTIONS=detect_stack_use_after_return=1 "$PROGRAM" --probes 2>&1) || true
  grep '^ok    ' <<<"$output" | while read -r _ probe text; do pass "$probe" "$text"; done || true
  [[ $output == *"end of probes" ]] ||
    diagnosis probes "the program ended in mid-check" "I called your code directly." \
      "It ended the program. The last output was: $(tail -n 1 <<<"$output")" "" "$CHAPTER"
}

# Runs the exercise's check.sh.
# shellcheck disable=SC2317
script() { "$(dirname "$0")/../exercises/$exercise/check.sh"; }

# Runs fibbench's probes for the exercise's stage.
# shellcheck disable=SC2317
stage() { "$bin/fibbench" check --stage "$exercise" --fail-fast -- "$PROGRAM" --port 0; }

# together FIRST SECOND: like FIRST && SECOND, but they run side by side, as both mostly sleep.
# shellcheck disable=SC2317
together() {
  local second code=0
  "$2" >"$scratch/second" 2>&1 &
  second=$!
  "$1" || { wait "$second"; return 1; }
  wait "$second" || code=$?
  cat "$scratch/second"
  return "$code"
}

field() { sed -n "s/^$1=//p" "$TUTOR_REPORT"; }

# places FIELD: those of the addresses that are in the learner's files, as FILE:LINE.
places() {
  local addresses place file
  read -ra addresses <<<"$(field "$1")"
  ((${#addresses[@]} > 0)) || return 0
  addr2line -e "$PROGRAM" "${addresses[@]}" 2>/dev/null | sed 's/ (discriminator.*//' | uniq |
    while read -r place; do
      file=$(realpath -m "${place%:*}")
      if [[ $file == "$sources"/* && ${place##*:} == [1-9]* ]]; then
        echo "${file#"$sources"/}:${place##*:}"
      fi
    done
}

# The text of FILE:LINE.
code_at() { sed -n "${1##*:}{s/^[[:space:]]*//; s/\r//; p}" "$sources/${1%:*}"; }

# failure_part LABEL: that part of the check's own diagnosis.
failure_part() {
  awk -v label="$1" 'substr($0, 1, 24) ~ /[^ ]/ { inside = index($0, label) == 9 }
    inside { print substr($0, 25) }' "$failure"
}

explain() {
  local stack freed probe title did
  mapfile -t stack < <(places stack)
  mapfile -t freed < <(places freed)
  read -r _ probe _ < <(grep -m 1 '^FAIL' "$failure" || echo FAIL start)
  title=$(awk 'NR > 1 && substr($0, 1, 24) ~ /[^ ]/ { exit } { print substr($0, 25) }' "$failure")
  probe=$(field probe | grep . || echo "$probe")
  headline "$probe" "${stack[0]:+$shown_as/${stack[0]}: }$(field title | grep . || echo "$title")"
  if ((${#stack[@]} > 0)); then part "that line" "$(code_at "${stack[0]}")"; fi
  if ((${#stack[@]} > 1)); then part "called from" "$shown_as/${stack[1]}: $(code_at "${stack[1]}")"; fi
  if ((${#freed[@]} > 0)); then part "freed at" "$shown_as/${freed[0]}: $(code_at "${freed[0]}")"; fi
  if [[ -z $(field title) ]]; then
    sed -n '/^        what I did/,$p' "$failure"
    return
  fi
  did=$(field did | grep . || failure_part "what I did")
  part "what I did" "$did"
  part "what happened" "$(field happened)"
  part "likely cause" "$(field cause)"
  part read "$CHAPTER"
  echo
}

# No probe can tell the learner's work from a ready-made part that does the same.
refuse_shortcuts() {
  local pattern found own
  own=$(setting forbidden)
  pattern="# *include.*(stage[0-9]+_|workshop/|examples/|solution/)|\\b(exec[lv]p?e?|popen|system) *\\(${own:+|$own}"
  while IFS=: read -r file line text; do
    found=$(sed -E 's|//.*||; s|/\*.*\*/||; s|^ */?\*.*||; /# *include/!s|"[^"]*"||g' <<<"$text" | grep -oE -m 1 "$pattern") || continue
    headline shortcut "$shown_as/${file#./}:$line: this has something else do the exercise"
    part "that line" "$(code_at "$file:$line")"
    part "what happened" "I found \"${found%%$'\n'*}\" in it."
    part "likely cause" "That may well work, but the exercise is to write what it does. The hints name the parts to use."
    part read "$CHAPTER"
    return 1
  done < <(cd "$sources" && grep -rnaE --include='[!.]*.[ch]pp' --include='[!.]*.h' "$pattern" .)
}

# Lines are shown as they come, until the first failure.
: >"$failure"
code=0
(refuse_shortcuts && eval "$(setting check)") 2>&1 | while IFS= read -r line; do
  if [[ $line == FAIL* || $line == fibbench:* ]]; then
    { echo "$line" && sed '/^Not yet: \|^The remaining probes/d'; } >"$failure"
  else
    echo "$line"
  fi
done || code=$?

if [[ -e $TUTOR_REPORT ]]; then
  explain
  exit 1
fi
cat "$failure"
exit "$code"
