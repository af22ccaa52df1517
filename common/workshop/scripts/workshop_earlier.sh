# shellcheck shell=bash disable=SC2154
# From stage 7 on, a copy holds files of earlier stages too. They are the learner's own where they
# have solved those stages, and ours otherwise. workshop.sh sources this, and sets its variables.

# Our files that belong to this exercise, and those that belong to an earlier stage.
own_originals() { printf '%s\n' "${files[@]}" | grep -F "${files[0]%/*}/"; }
earlier_originals() { printf '%s\n' "${files[@]}" | grep -vF "${files[0]%/*}/" || true; }

same_text() { cmp -s <(text "$1") <(text "$2"); }

# The earlier stages' files that differ from ours in the learner's copy.
replaced_originals() {
  local file
  for file in $(earlier_originals); do same_text "$file" "$copy/${file##*/}" || echo "$file"; done
}

earlier_stages() { earlier_originals | grep -oP '/stage\K[0-9]+' | sort -nu || true; }

file_sum() { text "$1" | cksum | tr ' ' -; }

# is_their_work COPY NAME ORIGINAL: whether the learner has changed that file in that very copy.
is_their_work() {
  local as_laid
  as_laid=$(text "$1/inherited.txt" | awk -v name="$2" 'substr($0, index($0, " ") + 1) == name { print $1 }')
  [[ $(file_sum "$1/$2") != "${as_laid:-$(file_sum "$3")}" ]]
}

# take_solved_stages FOLDER: puts in what the learner has changed or added in their solved copies.
# If they have changed a file in two of them, the later one counts.
take_solved_stages() {
  local stage from name original
  for stage in $(earlier_stages); do
    from=$(copy_of "$stage")
    [[ $(state_of "$stage") == solved ]] || continue
    while IFS= read -rd '' name; do
      name=${name#./}
      original=$(originals "$stage" | awk -F/ -v name="$name" '$NF == name')
      is_their_work "$from" "$name" "${original:-/dev/null}" || continue
      if [[ -n $original ]]; then
        grep -qxF "$original" <<<"$(earlier_originals)" || continue
      elif [[ " ${files[*]##*/} " == *" $name "* ]]; then
        echo "$from/$name is left out, as this exercise has a file of that name." \
          "Rename yours, check it again, and run: make mine-$exercise" | wrap
        continue
      fi
      install -D -m 644 "$from/$name" "$1/$name"
    done < <(sources_in "$from")
  done
}

# list_inherited FOLDER: the text of inherited.txt, for a folder whose earlier files are in place.
list_inherited() {
  local name own
  own=" $(own_originals | sed 's|.*/||' | xargs) "
  while IFS= read -rd '' name; do
    [[ $own == *" ${name#./} "* ]] || echo "$(file_sum "$1/$name") ${name#./}"
  done < <(sources_in "$1")
}

# Says whose the earlier files are, if the exercise has any.
credits() {
  [[ -n $(earlier_originals) ]] || return 0
  local theirs stage
  theirs=$(replaced_originals | sed 's|.*/||' | xargs)
  if [[ -n $theirs ]]; then
    echo "It builds on your own ${theirs// /, }. To use ours: make ours-$exercise"
  else
    echo "It builds on our earlier stages. To use those that you have solved: make mine-$exercise"
  fi
  for stage in $(earlier_stages); do
    [[ $(state_of "$stage") == edited* ]] || continue
    echo "$(copy_of "$stage") has changed since it passed. To build on it as it is now:" \
      "make check-$stage mine-$exercise"
  done
}

# rebase mine|ours: replaces the earlier files, and keeps a backup of what differs.
rebase() {
  require_record
  [[ -n $(earlier_originals) ]] || fail "Exercise $exercise builds on no earlier stage."
  local name backup=""
  make_draft_folder
  mkdir "$draft/earlier"
  earlier_originals | xargs cp -t "$draft/earlier"
  [[ $1 == ours ]] || take_solved_stages "$draft/earlier"
  while IFS= read -rd '' name; do
    ! same_text "$draft/earlier/$name" "$copy/$name" || continue
    if [[ -e $copy/$name ]]; then
      [[ -n $backup ]] || backup=$(new_backup_folder "${copy##*/}")
      install -D -m 644 "$copy/$name" "$backup/$name"
    fi
    install -D -m 644 "$draft/earlier/$name" "$copy/$name"
  done < <(sources_in "$draft/earlier")
  list_inherited "$draft/earlier" >"$copy/inherited.txt"
  [[ -z $backup ]] || echo "The files that were replaced are in $backup."
  credits | wrap
}

# progress_with BUILD_FOLDER JOBS ORIGINAL...: how many probes pass with these files of ours in
# place of the learner's, or -1 if that does not compile.
progress_with() {
  local folder=$1/with_ours/${copy##*/} program=with_ours_${copy##*/}
  rm -rf "$folder" && mkdir -p "$folder" && cp -RL "$copy/." "$folder" 2>/dev/null && cp "${@:3}" "$folder"
  if common/scripts/build.sh "$1" "$2" "$program" "${tools[@]}" >/dev/null 2>&1; then
    common/workshop/tutor/explain.sh "$exercise" "$1/bin" "$1/bin/$program" "$folder" | count_passes
  else
    echo -1
  fi
}

count_passes() { grep -cE '^(ok|wall|ahead) ' || true; }

# blame_earlier_files BUILD_FOLDER JOBS PROGRESS: after a failure, says so if ours get further.
blame_earlier_files() {
  local suspects file names
  mapfile -t suspects < <(replaced_originals)
  ((${#suspects[@]} > 0)) || return 0
  echo "Trying our earlier stages in place of yours, to see where the fault lies."
  if (($(progress_with "$1" "$2" "${suspects[@]}") <= $3)); then
    printf '%s\n\n' "That gets no further, so look at this exercise's own files."
    return 0
  fi
  for file in "${suspects[@]}"; do
    if ((${#suspects[@]} > 1)) && (($(progress_with "$1" "$2" "$file") > $3)); then suspects=("$file") && break; fi
  done
  names=${suspects[*]##*/}
  printf '%s\n\n' "The fault lies in an earlier file of yours: with our ${names// /, }, the check gets further. Disregard the cause above. Mend it in $copy, or go on with ours: make ours-$exercise" | wrap
}
