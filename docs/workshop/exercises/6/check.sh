#!/usr/bin/env bash
# Usage: check.sh PROGRAM
# The program runs on a virtual clock, so the time of each save tells which timer caused it.
# shellcheck source=docs/workshop/exercises/tutor.sh
source docs/workshop/exercises/tutor.sh

page=docs/workshop/6-timers.md#handles
run_to_end
mapfile -t saves <<<"$output"

did="I made edits at 0 s and 1 s, which should give one save, at 3 s."
case ${saves[0]} in
  "3 s: saved 2 edits") pass pause "a burst of edits is saved once, 2 s after the last" ;;
  "") fail pause "no timer ever fires" "$did" "$(printed)" \
    "A Handle cancels its timer when it is destroyed. Keep what loop_.after returns in a member." $page ;;
  "0 s:"*) fail pause "the save does not wait" "$did" "$(printed)" \
    "schedule_save should not save. Have loop_.after call save later, and keep its Handle in pause_." $page ;;
  "2 s:"*) fail pause "the first edit's timer still fires" "$did" "$(printed)" \
    "Each edit must replace the timer. Assigning to pause_ cancels the old one; a detached one goes on." $page ;;
  *) fail pause "the save comes at the wrong time" "$did" "$(printed)" \
    "Each edit should set pause_ to a one-shot timer of 2 s." $page ;;
esac

no_empty_save() {
  [[ $1 != *"saved 0"* ]] || fail leftovers "a timer fires after its edits are saved" \
    "I stopped typing after a save." "$(printed)" \
    "Whichever timer fires first, the other is still set. Cancel both in cancel_timers." $page
}
no_empty_save "${saves[1]:-}"

did="I made an edit every second from 600 s to 606 s, which should give a save at 605 s."
[[ ${saves[1]:-} == "605 s: saved 6 edits" ]] ||
  fail deadline "steady typing is not saved in time" "$did" "$(printed)" \
    "deadline_ counts 5 s from the first unsaved edit. Set it only if it is not active(), or each edit moves it." $page
pass deadline "steady typing is saved after 5 s"

no_empty_save "$output"
[[ ${saves[*]:2} == "608 s: saved 1 edits" ]] ||
  fail leftovers "the last edit is not saved once" "$did The edit at 606 s is due at 608 s." "$(printed)" \
    "After a save, the next edit must start both timers afresh." $page
pass leftovers "a save leaves no timer behind"
echo
