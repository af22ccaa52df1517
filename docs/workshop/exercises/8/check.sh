#!/usr/bin/env bash
# Usage: check.sh PROGRAM
# A client sends more than the kernel's buffers hold, and reads only once it is held up.
# shellcheck source=docs/workshop/exercises/tutor.sh
source docs/workshop/exercises/tutor.sh

page=docs/workshop/8-streams.md#backpressure
size=$((96 << 20))
ended() { ! running "$1"; }
start_server

exec 3<>"$address"
echo hello >&3
replies 3 hello || fail echo "nothing comes back" "I sent a line." "It was not echoed." \
  "A stream reads only once it has a data listener. Write each piece of data back from it." $page
pass echo "a line comes back"

head -c $size /dev/zero >&3 2>/dev/null &
sender=$!
if settles ended $sender; then
  fail push-back "the server reads faster than it can send" "I sent 96 MiB, and read nothing." \
    "The server never made me wait. It said: $(tail -n +2 "$scratch/log" | grep . || echo nothing.)" \
    "write keeps what it cannot send, and returns WriteResult::full. That is the moment to pause the stream." $page
fi
pass push-back "a client that does not read has to wait"

head -c $size <&3 >"$scratch/echoed" 2>/dev/null &
settles ended $! || true
received=$(wc -c <"$scratch/echoed")
((received == size)) ||
  fail drain "the server never reads again" "I began to read the echo of those 96 MiB." \
    "It stopped after $received bytes." \
    "A paused stream stays paused. The drain event says that the queue is empty: resume there." $page
pass drain "once the client reads, every byte comes back"
echo
