#!/usr/bin/env bash
# A client sends more than the kernel's buffers hold, and reads only once it is held up.
# shellcheck source=common/workshop/tutor/tutor.sh
source common/workshop/tutor/tutor.sh

size=$((96 << 20))
start_server 0

exec 3<>"$address"
echo hello >&3
replies 3 hello || fail echo "a line does not come back" 'I sent "hello".' "$came" \
  "A stream reads only while it has a data listener and is not paused. Write each piece of data back from that, once."
echo again >&3
replies 3 again || fail echo "only the first line comes back as it was" 'I had my line back, and sent "again".' \
  "$came" \
  "Write each piece once, and pause only if write returns WriteResult::full. No drain event follows any other write."
pass echo "lines come back"

head -c $size /dev/urandom >"$scratch/sent"
cat "$scratch/sent" >&3 2>/dev/null &
sender=$!
did="I sent 96 MiB, and read nothing."
if settles ended $sender; then
  if wait $sender; then seen="The server read it all."; else seen="The server closed the connection."; fi
  fail push-back "the server reads faster than it can send" "$did" "$seen It said: $(last_words)" \
    "write keeps what it cannot send, and returns WriteResult::full. That is the moment to pause the stream, and it must stay paused until its drain event."
fi
rests || fail push-back "the server does not sleep while it waits" "$did" "It kept running or waking up." \
  "Do not retry or look again on a timer. Pause the stream, and let its drain event resume it."
exec 4<>"$address"
echo other >&4
replies 4 other || fail push-back "one client holds up the others" "$did Another client sent a line." \
  "It was not echoed." "A listener must return at once. Pause just this client's stream."
pass push-back "a client that does not read has to wait"

head -c $size <&3 >"$scratch/echoed" 2>/dev/null &
settles ended $! || true
received=$(wc -c <"$scratch/echoed")
did="I began to read the echo of those 96 MiB."
cmp -s -n "$received" "$scratch/sent" "$scratch/echoed" ||
  fail drain "bytes are repeated or lost" "$did" \
    "It differs from what I sent at $(cmp "$scratch/sent" "$scratch/echoed" | grep -oE '(byte|char) [0-9]+')." \
    "A write that returns WriteResult::full has kept its bytes all the same. Write each piece exactly once, whether or not the stream is full."
((received == size)) ||
  fail drain "the server never reads again" "$did" "It stopped after $received bytes." \
    "A paused stream stays paused. Its drain event says that the queue is empty: resume there, every time."
pass drain "once the client reads, every byte comes back"
