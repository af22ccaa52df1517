#!/usr/bin/env bash
# From outside, a server can only say that it returns from main. The tutor sees whether it does.
# shellcheck source=common/workshop/tutor/tutor.sh
source common/workshop/tutor/tutor.sh

start_server --port 0 --grace 0.1 --max-n 60
exec 3<>"$address"
echo 60 >&3
kill -TERM "$server"
if ! settles ended "$server" || ! returned_from_main; then
  fail return "main does not return" \
    "I sent SIGTERM with a grace period of 0.1 s, while a worker computed fibonacci(60)." \
    "The server ran on, or left by exit or _Exit. It said: $(last_words)" \
    "The timeout in serve cancels the group, that its tasks, and those their jobs. Each waits until the next has ended, and none needs to exit."
fi
pass return "the destructors run, and main returns"
