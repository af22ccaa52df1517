# shellcheck shell=bash disable=SC2034
# What workshop.sh and workshop_watch.sh know about the exercises and the learner's copies.
# An exercise is a number or a name, and common/workshop/exercises/EXERCISE describes it.

exercises=common/workshop/exercises
copies=${FIBLOOP_COPIES:-my}
record_version=2

# The stages, and then the optional ones in the order of their chapters.
all_exercises=(1 2 3 4 5 6 7 8 9 10 generator fiber autosave driver backpressure shutdown client)

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# Output is wrapped for the terminal, also by the programs that write to it through a pipe.
measure_terminal() {
  local size
  [[ -t 1 ]] && size=$(stty size <&2 2>/dev/null) && ((${size#* } >= 50)) || return 0
  export COLUMNS=$((${size#* } < 100 ? ${size#* } : 100))
}

wrap() { fold -s -w "${COLUMNS:-1000}"; }

# originals EXERCISE: the path of each file of its real program. Of its source folders, the first
# that has a name supplies that file.
originals() {
  local folders names folder
  read -ra folders <<<"$(setting "$1" source)"
  read -ra names <<<"$(setting "$1" files)"
  for folder in "${folders[@]}"; do
    if ((${#names[@]} > 0)); then printf '%s\n' "${names[@]/#/$folder/}"; else printf '%s\n' "$folder"/*.[ch]pp; fi
  done | awk -F/ '!seen[$NF]++'
}

# text FILE: its lines, whatever editor saved it last. A missing file has none.
text() { [[ ! -e $1 ]] || LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//; s/\r/\n/g' "$1"; }

# field FILE NAME: the value of a NAME=VALUE line. Of several, the last counts.
field() { text "$1" | LC_ALL=C sed -n "s/[[:space:]]*\$//; s/^[[:space:]]*$2[[:space:]]*=[[:space:]]*//p" | tail -n 1; }

# setting EXERCISE NAME
setting() { sed -n "s/^$2 *= *//p" "$exercises/$1/exercise.txt"; }

# copy_of EXERCISE: the folder of the learner's copy.
copy_of() { if [[ $1 == [0-9]* ]]; then echo "$copies/stage$1"; else echo "$copies/$1"; fi; }

# sources_in FOLDER: their paths from there, each ended by a NUL. Editors' own files are left out.
# An editor that saves by renaming makes a file vanish for a moment, which is no error.
sources_in() {
  (cd "$1" && find -L . -type f -regextype posix-extended -regex '.*/[^./][^/]*\.(cpp|hpp|h|hh|hxx|inl|ipp)' -print0) 2>/dev/null |
    sort -z || true
}

# checksum FOLDER: it changes when a source is saved, added or removed.
checksum() { (cd "$1" && sources_in . | xargs -0 -r cksum) 2>/dev/null | cksum | tr ' ' - || true; }

require_exercise() {
  [[ " ${all_exercises[*]} " == *" $1 "* ]] || fail "There is no exercise $1. There are: ${all_exercises[*]}."
}

# state_of EXERCISE: "solved" holds only for the very text that passed the check.
state_of() {
  local copy solved
  copy=$(copy_of "$1")
  solved=$(field "$copy/progress.txt" solved)
  if [[ ! -d $copy ]]; then
    echo "not started"
  elif [[ -z $solved ]]; then
    echo started
  elif [[ $solved == "$(checksum "$copy")" ]]; then
    echo solved
  else
    echo "edited since it was solved"
  fi
}

# In version 1, exercises 6 to 9 were the four that now have these names, and the rest was the same.
# Such a copy moves whole. If its new place is taken, it goes among the backups.
migrate_copies() {
  local -A names=([6]=autosave [7]=driver [8]=backpressure [9]=shutdown)
  local number old new version
  for number in 6 7 8 9; do
    old=$copies/stage$number
    [[ -d $old ]] || continue
    version=$(field "$old/progress.txt" version)
    [[ $version == 1 || (-z $version && -f $old/$(setting "${names[$number]}" files)) ]] || continue
    new=$(copy_of "${names[$number]}")
    if [[ -e $new || -L $new ]]; then new=$(new_backup_folder "stage$number")/stage$number; fi
    mv -T "$old" "$new"
    echo "The exercise in $old is now called ${names[$number]}, so your copy has moved to $new." >&2
  done
}

# new_backup_folder NAME: makes an empty one, and prints its path.
new_backup_folder() {
  mkdir -p "$copies/backups"
  mktemp -d "$copies/backups/$1-$(date +%Y%m%d-%H%M%S)-XXX"
}
