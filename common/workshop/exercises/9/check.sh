#!/usr/bin/env bash
# Stops exercise 9's server with SIGTERM, in four situations.
# shellcheck source=common/workshop/tutor/tutor.sh
source common/workshop/tutor/tutor.sh

# expect_exit CODE PROBE TITLE WHAT_I_DID LIKELY_CAUSE
expect_exit() {
  settles ended "$server" || fail "$2" "$3" "$4" "It kept running." "$5"
  collect_exit_code
  ((code == $1)) || fail "$2" "the server does not exit with $1" "$4" \
    "The exit code was $code. It said: $(last_words)" \
    "Await server.finished, even with no client. Then call std::_Exit: with 0 if server.is_done(), and with 3 if requests are lost. If your Server has no is_done, your copy is from an older starter, and make solution-9 shows what main.cpp has gained."
}

has_accepted() { (($(find "/proc/$server/fd" -lname 'socket:*' | wc -l) > 1)); }

# stop_during REQUEST OPTION...: starts a server, asks on the descriptor $client, and sends SIGTERM.
stop_during() {
  start_server --port 0 "${@:2}"
  exec {client}<>"$address"
  echo "$1" >&"$client"
  settles has_accepted || true
  kill -TERM "$server"
}

# expect_reply_and_exit MILLISECONDS
expect_reply_and_exit() {
  local did="I sent SIGTERM, with a grace period of a minute, while a request had $1 ms to wait."
  local reply cause="The loop must go on meanwhile, so wait with await."
  if ! read -r -t 5 -u "$client" reply 2>/dev/null || [[ $reply != 55 ]]; then
    settles ended "$server" && cause="Do not exit while there are clients: await server.finished.promise(), and not a fixed time."
    fail in-flight "a request in flight is lost" "$did" "Its reply never came." \
      "$cause Shut a socket only for reading, with SHUT_RD, or it cannot take its reply."
  fi
  expect_exit 0 last-client "a silent client keeps the server from exiting" \
    "$did The client had its reply, and stayed connected." \
    "Call shutdown(socket, SHUT_RD) for each of server.clients, so that its handler sees the end of input. Await server.finished, and not a fixed time. Then exit."
}

# No fixed wait suits both of these delays. The long one passes while the other cases are tried.
stop_during 10 --grace 60 --delay-ms 1600 --narrate
slow_server=$server slow_client=$client
ln "$scratch/log" "$scratch/narration"
stop_during 10 --grace 60 --delay-ms 200
expect_reply_and_exit 200

start_server --port 0 --grace 60
kill -TERM "$server"
expect_exit 0 no-client "with no client, the server waits all the same" \
  "I sent SIGTERM to a server with no client, and a grace period of a minute." \
  "Await server.finished, which is resolved as soon as nothing is left, and not a fixed time."
pass no-client "with no client, it exits at once"

stop_during 10 --grace 0.2 --delay-ms 60000
expect_exit 3 give-up "the grace period has no end" \
  "I sent SIGTERM with a grace period of 0.2 s, while a request was waiting for a minute." \
  "Set a timer for \`grace\` that resolves server.finished, before you await that."
stop_during 60 --grace 0.2 --max-n 60
expect_exit 3 give-up "a computation keeps the server from exiting" \
  "I sent SIGTERM with a grace period of 0.2 s, while a worker computed fibonacci(60)." \
  "Leave with std::_Exit. Destroying the pool would wait for its workers."
pass give-up "after the grace period, it exits whatever is left"

server=$slow_server client=$slow_client
expect_reply_and_exit 1600
pass in-flight "a request in flight at SIGTERM gets its reply"
timers=$(sed '/computes fibonacci/,$d' "$scratch/narration" | grep -c 'fires a timer' || true)
((timers <= 2)) || fail last-client "the shutdown keeps looking for its last client" \
  "I sent SIGTERM, with a grace period of a minute, while a request had 1600 ms to wait." \
  "That wait takes one timer, but $timers fired." \
  "Await server.finished.promise(), which the last client resolves. Only the grace period needs a timer."
pass last-client "the server exits when its last client has been answered"
