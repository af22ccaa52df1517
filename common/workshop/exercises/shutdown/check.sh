#!/usr/bin/env bash
# Probes the server beside long calls, and stops it with a short one in flight and with a long one.
# shellcheck source=common/workshop/tutor/tutor.sh
source common/workshop/tutor/tutor.sh

now=0 signalled_at=0 accepted_at=0

terminate() { now_ms signalled_at && kill -TERM "$server"; }

# Whether less than so many milliseconds have passed since the signal.
within() { now_ms now && ((now - signalled_at < $1)); }

refuses() {
  now_ms now
  (: <>"$address") 2>/dev/null || return 0
  accepted_at=$now
  return 1
}

# ask MILLISECONDS: as a new client, on the descriptor $client. Succeeds once the call has begun.
ask() { exec {client}<>"$address" && echo "$1" >&"$client" && settles logged "blocking for $1 ms"; }

# expect_clean_exit PROBE WHAT_I_DID
expect_clean_exit() {
  ((code == 0)) || fail "$1" "the server does not exit with 0" "$2" \
    "The exit code was $code. It said: $(last_words)" "A stop that was asked for is no error. Let shut_down return."
  returned_from_main || fail "$1" "the server ends without returning from main" "$2" \
    "It left by exit or _Exit, so no destructor ran, and queued replies could be lost." \
    "Let shut_down return. A timeout on \`clients\` cancels them, and run() then ends in order."
}

start_server 0
exec {silent}<>"$address"
did="I asked for a call of a minute, and then, as another client, for one of 0 ms."
ask 60000 || fail offload "the blocking call is not made" "$did" "blocking_call never began." \
  "It stands for a library that has to be called. Submit a function that calls it with these milliseconds."
first=$client
if ! { ask 0 && replies "$client" "done"; }; then
  if logged "blocking for 0 ms"; then
    fail offload "the call's result does not reach the client" "$did" "The second call was made, and \"done\" never came." \
      "Return what awaiting the promise of pool.submit gives. The submitted function must return the call's result."
  fi
  locate_server
  fail offload "one blocking call holds up every client" "$did" "The second client got no reply." \
    "A fiber shares the loop's thread. Let pool.submit make the call, inside the function that it is given, and wait only with await."
fi
! read -t 0 -u "$first" || fail offload "the reply does not wait for the call" "$did" "The first client had a reply at once." \
  "Await the promise of pool.submit, and return its value."
pass offload "a client is served beside a blocking call"

for milliseconds in 60001 60002 60003; do ask $milliseconds || true; done
exec {client}<>"$address" && echo 1 >&"$client"
exec {client}<>"$address" && echo x >&"$client" && settles read -t 0 -u "$client" # It has seen the fifth.
sleep 0.1
! logged "blocking for 1 ms" || fail offload "the calls do not run on the pool" "I asked for five calls at once. The pool has four workers." \
  "All five began." "Make each call with pool.submit, which runs at most four at a time."

did="I sent SIGTERM while calls of a minute were running."
terminate
if ! settles refuses || ((accepted_at - signalled_at > 1500)); then
  fail refuse "the server still takes clients" "$did Then I connected." "The connection succeeded." \
    "Close the listener first. That also ends the accept loop, without which \`clients\` never settles."
fi
pass refuse "new clients are refused"

if ! timeout 5 tail --pid "$server" --sleep-interval 0.05 -f /dev/null; then
  seen="Five seconds later, the server still ran."
  ! read -t 0 -u "$silent" ||
    fail grace "the timeout waits for the calls that it cancelled" "$did" "$seen It had dropped a silent client." \
      "Nothing settles until the work that it cancelled has ended, and a running call cannot be stopped. Pass OnCancel::abandon to pool.submit, so that nobody waits for it."
  locate_server
  fail grace "the grace period does not end in time" "$did" "$seen" "Put a timeout of 2s on \`clients\`, and await that."
fi
! within 1900 || fail grace "the clients do not get their two seconds" "$did" "The server exited sooner." \
  "The loop runs only while something is awaited. Await \`clients\`, with a timeout of 2s."
collect_exit_code
[[ $code != 1 ]] || ! logged '^error: .*tim' ||
  fail grace "the timeout's exception is not caught" "$did" "The exit code was 1. It said: $(last_words)" \
    "await throws TimedOut when the time is up. Catch it in shut_down."
expect_clean_exit grace "$did"
pass grace "after the grace period, it exits with 0"

did="I sent SIGTERM during a call of 300 ms."
for try in 1 2 3; do # A busy machine can make one try slow.
  start_server 0
  ask 300
  terminate
  replies "$client" "done" || fail in-flight "a request in flight is lost" "$did" "Its reply did not come in time." \
    "The loop runs only while something is awaited. Await \`clients\`, and do not cancel them or sleep."
  if settles ended "$server" && within 1000; then break; fi
  ((try < 3)) || fail in-flight "the server waits though its clients have left" "$did" \
    "The only client had its reply, and the server stayed." \
    "Await \`clients\` itself, and not a fixed time. It settles as soon as the listener is closed and the last client has left."
done
collect_exit_code
expect_clean_exit in-flight "$did"
pass in-flight "a request in flight gets its reply, and then the server exits"
