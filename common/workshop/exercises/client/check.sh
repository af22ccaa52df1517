#!/usr/bin/env bash
# Runs the whole program against stage 7, whose delays overlap only if the requests come together.
# shellcheck source=common/workshop/tutor/tutor.sh
source common/workshop/tutor/tutor.sh

start_program "$BIN/stage7_promises" --port 0 --delay-ms 200
mapfile -t requests < <(for _ in {1..100}; do printf '%s\n' 10 x 20; done)
did="I ran your program with 300 requests, against stage 7 with --delay-ms 200."
code=0
timeout 20 "$PROGRAM" "${address##*/}" "${requests[@]}" >"$scratch/replies" 2>&1 || code=$?
((code != 124)) || fail upstream "the program does not end" "$did" "It still ran after 20 s." \
  "Send each request without waiting for the last one's reply. Once none is left, watch nothing."
if ((code != 0)) || [[ $(cut -d: -f1 "$scratch/replies" | paste - - - | uniq -c | xargs) != "100 55 error 6765" ]]; then
  fail upstream "the program does not print each reply in its place" "$did" \
    "Its exit code was $code, and its last line: $(tail -n 1 "$scratch/replies")" \
    "Each line that comes belongs to the oldest request, an \"error:\" line too."
fi
pass upstream "300 requests share one connection to a real server"
