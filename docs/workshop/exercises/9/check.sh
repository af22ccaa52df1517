#!/usr/bin/env bash
# Usage: check.sh PROGRAM
# Probes the server beside a long call, and then stops it with that and a short one in flight.
# shellcheck source=docs/workshop/exercises/tutor.sh
source docs/workshop/exercises/tutor.sh

workers=docs/workshop/9-offloading.md#workers
shutdown=docs/workshop/9-offloading.md#shutting-down
trap '' PIPE
refuses() { ! (: <>"$address") 2>/dev/null; }

# ask DESCRIPTOR MILLISECONDS: returns once the call has begun.
ask() { echo "$2" >&"$1" && settles logged "blocking for $2 ms"; }

start_server
exec 3<>"$address" 4<>"$address"
{ ask 3 60000 && ask 4 0 && replies 4 "done"; } ||
  fail offload "one blocking call holds up every client" \
    "I asked for a call of a minute, and then, as another client, for one of 0 ms." \
    "The second client got no reply." \
    "A fiber shares the loop's thread. Let pool.submit make the call, and await its promise." $workers
pass offload "a client is served beside a blocking call"

exec 4<>"$address"
ask 4 500
kill -TERM "$server"
replies 4 "done" ||
  fail in-flight "a request in flight is lost" "I sent SIGTERM during a call of 500 ms." \
    "Its reply never came." "The loop runs only while main awaits something. Await clients." $shutdown
pass in-flight "a request in flight at SIGTERM gets its reply"

refuses || fail refuse "the server still takes clients" "I connected after SIGTERM." \
  "The connection succeeded." \
  "Close the listener first. That also ends the accept loop, without which clients never settles." $shutdown
pass refuse "new clients are refused"

timeout 5 tail --pid "$server" --sleep-interval 0.05 -f /dev/null ||
  fail grace "a long call keeps the server from exiting" \
    "I sent SIGTERM while the call of a minute was running." "Five seconds later, the server still ran." \
    "Put a timeout on clients. After it, leave with std::_Exit(0): returning would wait for the pool's threads." $shutdown
wait "$server" || fail grace "the server does not exit cleanly" "I let the grace period run out." \
  "The exit code was $?. It said: $(tail -n 1 "$scratch/log")" "Catch TimedOut, and exit with 0." $shutdown
pass grace "after the grace period, it exits with 0"
echo
