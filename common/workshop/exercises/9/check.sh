#!/usr/bin/env bash
# Stops exercise 9's server with SIGTERM, in four situations.
# shellcheck source=common/workshop/tutor/tutor.sh
source common/workshop/tutor/tutor.sh

# expect_exit PROBE TITLE WHAT_I_DID LIKELY_CAUSE
expect_exit() {
  settles ended "$server" || fail "$1" "$2" "$3" "It kept running." "$4"
  collect_exit_code
  ((code == 0)) || fail "$1" "the server does not exit with 0" "$3" \
    "The exit code was $code. It said: $(last_words)" "End shut_down with std::_Exit(0)."
}

# No fixed wait suits both of these.
for delay in 1600 200; do
  start_server --port 0 --grace 60 --delay-ms $delay
  exec 3<>"$address"
  echo 10 >&3
  kill -TERM "$server"
  did="I sent SIGTERM, with a grace period of a minute, while a request had $delay ms to wait."
  if ! read -r -t 5 -u 3 reply 2>/dev/null || [[ $reply != 55 ]]; then
    cause="The loop must go on meanwhile, so wait with await."
    settles ended "$server" && cause="Do not exit while there are clients: await server.finished.promise(), and not a fixed time."
    fail in-flight "a request in flight is lost" "$did" "Its reply never came." \
      "$cause Shut a socket only for reading, with SHUT_RD, or it cannot take its reply."
  fi
  expect_exit last-client "a silent client keeps the server from exiting" \
    "$did The client had its reply, and stayed connected." \
    "Call shutdown(socket, SHUT_RD) for each of server.clients, so that its handler sees the end of input. Await server.finished, and not a fixed time. Then call std::_Exit(0)."
done
pass in-flight "a request in flight at SIGTERM gets its reply"
pass last-client "the server exits when its last client has been answered"

start_server --port 0 --grace 60
kill -TERM "$server"
expect_exit no-client "with no client, the server waits all the same" \
  "I sent SIGTERM to a server with no client, and a grace period of a minute." \
  "Only a client that leaves resolves server.finished. If there is none, do not await it."
pass no-client "with no client, it exits at once"

start_server --port 0 --grace 0.3 --delay-ms 60000
exec 3<>"$address"
echo 10 >&3
kill -TERM "$server"
expect_exit grace "the grace period has no end" \
  "I sent SIGTERM with a grace period of 0.3 s, while a request was waiting for a minute." \
  "Set a timer for \`grace\` that resolves server.finished, before you await that."

start_server --port 0 --grace 0.3 --max-n 60
exec 3<>"$address"
echo 60 >&3
kill -TERM "$server"
expect_exit grace "a computation keeps the server from exiting" \
  "I sent SIGTERM with a grace period of 0.3 s, while a worker computed fibonacci(60)." \
  "Leave with std::_Exit(0). Destroying the pool would wait for its workers."
pass grace "after the grace period, it exits whatever is left"
