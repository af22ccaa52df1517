#!/usr/bin/env bash
# Usage: workshop_watch.sh BUILD_FOLDER JOBS [FIRST_EXERCISE]
# `make workshop`: shows one exercise at a time, and checks it whenever a source is saved.
set -euo pipefail
cd "$(dirname "$0")/../../.."
# shellcheck source=common/workshop/scripts/workshop_copies.sh
source common/workshop/scripts/workshop_copies.sh

build=$1 jobs=$2 from=${3:-1}
workshop=common/workshop/scripts/workshop.sh
checker=""
export WORKSHOP_WATCHING=1

list() {
  local exercise
  for exercise in "${all_exercises[@]}"; do
    printf '  %-13s %-43s %s\n' "$exercise" "$(setting "$exercise" title)" "$(state_of "$exercise")"
  done
}

# One line for all exercises, with a * behind each that is solved.
overview() {
  local exercise word line=""
  for exercise in "${all_exercises[@]}"; do
    word=$exercise
    [[ $(state_of "$exercise") != solved ]] || word+='*'
    if [[ $exercise == "${all_exercises[at]}" ]]; then line+="[$word] "; else line+="$word "; fi
  done
  echo "Exercises (* is solved):"
  echo "$line" | wrap
}

# first_unsolved INDEX: the first from there on, going round; or that one if all are solved.
first_unsolved() {
  local count=${#all_exercises[@]} offset
  for ((offset = 0; offset < count; offset++)); do
    [[ $(state_of "${all_exercises[($1 + offset) % count]}") == solved ]] || break
  done
  echo $((($1 + offset) % count))
}

keys() { printf '\nh hint   r reset   n next   p previous   l list   c check again   q quit\n'; }

stop_check() {
  [[ -n $checker ]] || return 0
  kill -TERM -- "-$checker" 2>/dev/null || true
  wait "$checker" 2>/dev/null || true
  checker=""
}

# The check runs beside us, in a process group of its own, so that a key or a save can cut it short.
start_check() {
  stop_check
  measure_terminal
  checked=$(checksum "$copy")
  printf '\e[H\e[2J%s\n\nExercise %s: %s\nRead %s, and edit %s.\n' "$(overview)" "$exercise" \
    "$(setting "$exercise" title)" "$(setting "$exercise" chapter)" "$copy"
  $workshop todos "$exercise"
  [[ -z ${1:-} ]] || printf '\n%s\n' "$1" | wrap
  set -m
  {
    if $workshop require "$exercise" && common/scripts/configure.sh "$build" build &&
      $workshop check "$exercise" "$build" "$jobs"; then
      echo "Press n for the next one."
    else
      echo "Save a file, and I will check again."
    fi
    keys
  } </dev/null > >(cat) 2>&1 &
  checker=$!
  set +m
}

# open INDEX
open() {
  stop_check
  at=$1
  exercise=${all_exercises[at]}
  copy=$(copy_of "$exercise")
  $workshop lay "$exercise" >/dev/null
  start_check "${2:-}"
}

# aside COMMAND...: shows what it prints, below the check's output.
aside() {
  if kill -0 "$checker" 2>/dev/null; then
    stop_check
    echo "(The check was cut short. Save a file or press c to run it again.)"
  fi
  echo
  "$@" || true
  keys
}

reset_if_confirmed() {
  local answer
  stop_check
  printf '\nPut the starter back in %s? Your work is kept in %s/backups. [y/n] ' "$copy" "$copies"
  read -rsn 1 answer || true
  if [[ $answer == [yY] ]]; then start_check "$($workshop reset "$exercise" 2>&1)"; else aside echo "It stays as it is."; fi
}

require_exercise "${from#stage}"
for start in "${!all_exercises[@]}"; do [[ ${all_exercises[start]} != "${from#stage}" ]] || break; done
moved=$(migrate_copies 2>&1)
if [[ ! -t 0 || ! -t 1 ]]; then
  [[ -z $moved ]] || echo "$moved"
  list
  $workshop lay "${all_exercises[$(first_unsolved "$start")]}"
  echo "In a terminal, make workshop would now check it whenever you save."
  exit
fi

terminal=$(stty -g)
trap 'stop_check; stty "$terminal"' EXIT
trap 'exit 0' INT TERM HUP
stty -echo -icanon
open "$(first_unsolved "$start")" "$moved"
while true; do
  key="" status=0
  read -rsn 1 -t 0.25 key || status=$?
  ((status != 1)) || exit 0 # The terminal has gone.
  case $key in
    h) aside $workshop hint "$exercise" ;;
    l) aside list ;;
    r) reset_if_confirmed ;;
    n) open $(((at + 1) % ${#all_exercises[@]})) ;;
    p) open $(((at + ${#all_exercises[@]} - 1) % ${#all_exercises[@]})) ;;
    c) start_check ;;
    q | $'\x04') exit 0 ;;
    *) [[ $(checksum "$copy") == "$checked" ]] || start_check ;;
  esac
done
