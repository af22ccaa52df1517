// The diagnoses: every mistake that the probes can tell apart, and where the workshop explains it.
// They must hold for a server in any language, so none names a class or function of the stages.
#pragma once

#include <string>
#include <string_view>

namespace bench::check {

struct Cause {
  std::string_view title;
  std::string_view explanation;
  std::string_view reading;
};

/// What a probe throws when the server misbehaves.
struct Finding {
  const Cause* cause = nullptr;
  std::string happened;
};

namespace causes {

inline constexpr Cause crash{"the server crashed",
                             "I cannot tell why from outside. A debugger can, and so can a C or "
                             "C++ build with -fsanitize=address,undefined -g.",
                             "docs/workshop/traps.md"};
inline constexpr Cause sigpipe{
    "SIGPIPE killed the server",
    "Writing to a closed connection raises SIGPIPE. Send with MSG_NOSIGNAL, or ignore the signal.",
    "docs/workshop/traps.md"};
inline constexpr Cause escaped_error{
    "an error ended the whole server",
    "An exception or a failed call reached main. One connection's failure should end that "
    "connection only, and a wait that fails with EINTR should just be repeated.",
    "docs/workshop/1-blocking.md#read-the-code"};
inline constexpr Cause early_exit{
    "the server ended by itself",
    "Its main loop should go on for ever, whatever its clients do. If that loop runs while there "
    "are tasks, then the task that accepts clients has ended or was not kept.",
    "docs/protocol.md#starting-and-stopping"};
inline constexpr Cause stopped_listening{"the server stopped listening",
                                         "It has exited, or has closed its listening socket.",
                                         "docs/protocol.md#starting-and-stopping"};
inline constexpr Cause dropped_connection{
    "the connection was closed too early",
    "A connection must stay open until a read gives the end of input and every reply has been "
    "sent. Look for what ends its handler sooner: a missing loop, an early return or an error.",
    "docs/workshop/1-blocking.md#the-handler"};
inline constexpr Cause never_closes{
    "the end of input goes unnoticed",
    "A read of no bytes means that the client has finished. That completes a last line with no "
    "newline, which needs its reply too. Then close the connection.",
    "docs/workshop/1-blocking.md#the-handler"};
inline constexpr Cause no_reply{
    "a request was read but not answered",
    "One read may complete any number of requests, and each needs its reply, newline included, "
    "written to the socket.",
    "docs/workshop/1-blocking.md#the-handler"};
inline constexpr Cause wrong_reply{
    "a reply is wrong",
    "Each request gets one line, in the order asked: fibonacci(n), where fibonacci(0) is 0, or "
    "\"error: CAUSE\". Spaces, CRLF, + and leading zeros are accepted, and blank lines ignored.",
    "docs/protocol.md"};
inline constexpr Cause skipped_request{
    "only some requests of a read are answered",
    "One read may complete any number of requests. Loop over all of them, and reply to each.",
    "docs/workshop/1-blocking.md#the-handler"};
inline constexpr Cause piece_ends_connection{
    "half a request is taken for the end",
    "A read may complete no request at all. Keep its bytes and read on: only a read of no bytes is "
    "the end of input.",
    "docs/workshop/1-blocking.md#the-handler"};
inline constexpr Cause closes_with_replies_due{
    "the connection is closed with replies unsent",
    "The end of input says only that the client has finished sending. Send all that is left, "
    "however long that takes, and then close. A full buffer is no error either.",
    "docs/workshop/1-blocking.md#short-writes"};
inline constexpr Cause out_of_order{
    "replies overtake each other",
    "Requests may finish in any order, but their replies must go out in the order asked. Hold a "
    "reply back until those before it have been sent.",
    "docs/protocol.md"};
inline constexpr Cause framing{
    "a read was taken for a request",
    "TCP carries bytes, not messages. Keep an unfinished line until its newline arrives: one "
    "parser for the whole connection.",
    "docs/workshop/1-blocking.md#the-handler"};
inline constexpr Cause short_write{
    "a short write was mishandled",
    "A write may take only some of the bytes, or none, and returns how many. Drop exactly those "
    "and go on with the rest.",
    "docs/workshop/1-blocking.md#short-writes"};
inline constexpr Cause one_at_a_time{
    "a blocking read holds up the other clients",
    "The only thread stays with one client until it sends or leaves. Make the read come back at "
    "once (O_NONBLOCK on each accepted socket, or MSG_DONTWAIT), and turn to the others when there "
    "is nothing.",
    "docs/workshop/0-system-calls.md#not-blocking"};
inline constexpr Cause blocking_write{
    "a blocking write holds up the other clients",
    "The only thread sleeps until one client makes room. Make the write come back at once "
    "(O_NONBLOCK or MSG_DONTWAIT), keep the bytes that are left, and turn to the others.",
    "docs/workshop/0-system-calls.md#not-blocking"};
inline constexpr Cause blocking_accept{"a blocking accept holds up the clients",
                                       "The only thread sleeps until another client connects. Set "
                                       "O_NONBLOCK on the listening socket too.",
                                       "docs/workshop/0-system-calls.md#not-blocking"};
inline constexpr Cause blocking_sleep{
    "a sleep holds up every client",
    "Sleeping stops the whole thread. Keep a deadline for whatever has to wait, and let the poll "
    "sleep until the earliest.",
    "docs/workshop/6-timers.md#sleeping"};
inline constexpr Cause never_pauses{
    "the server is busy, but not with this client",
    "Some loop goes round without ever turning to this client. Look for a retry that does not "
    "pause, and for a loop whose condition never changes.",
    "docs/workshop/2-generators.md#the-scheduler"};
inline constexpr Cause greedy_reader{
    "a busy client starves the others",
    "A task that pauses only when its socket is empty never pauses for a client that keeps it "
    "full. Pause before every read.",
    "docs/workshop/2-generators.md#the-handler"};
inline constexpr Cause never_woken{
    "a ready socket does not wake the server",
    "The kernel reports only what it was asked to watch. Check that this socket is in the poll, "
    "for the right direction, each time that it is waited for.",
    "docs/workshop/3-select-scheduler.md#asking-the-kernel"};
inline constexpr Cause wrong_direction{
    "a task waits for the wrong direction",
    "A reader must wait until its socket is readable, and a writer until it is writable. The "
    "other direction is ready at once, so that the task spins, or never, so that it hangs.",
    "docs/workshop/3-select-scheduler.md#asking-the-kernel"};
inline constexpr Cause busy_polling{
    "the loop polls instead of sleeping",
    "With nothing to do, the thread should sleep in select or epoll_wait. Those return at once if "
    "the timeout is 0, or if they watch something that stays ready: room to write, or input that "
    "is left unread.",
    "docs/workshop/3-select-scheduler.md#asking-the-kernel"};
inline constexpr Cause unread_eventfd{"an eventfd is never read",
                                      "It stays readable until it is read, so the poll returns at "
                                      "once, for ever. Read it whenever it is reported.",
                                      "docs/workshop/9-offloading.md#waking-the-loop"};
inline constexpr Cause spins_on_input{
    "the loop spins on input that it does not read",
    "A socket stays readable until it is read. While a client has to wait, either read what it "
    "sends or stop watching it for input.",
    "docs/workshop/6-timers.md#one-tick"};
inline constexpr Cause spins_on_signal{
    "the loop spins after SIGTERM",
    "Something that the poll watches stays ready. A signalfd does until it is read, and so does a "
    "socket at the end of its input. Read it, or stop watching it.",
    "docs/workshop/9-offloading.md#a-signal-as-an-event"};
inline constexpr Cause killed_by_sigterm{
    "SIGTERM kills the server",
    "It must be handled, or blocked and read from a signalfd. Block it before any thread starts: "
    "one thread that does not block it is enough to be killed.",
    "docs/workshop/9-offloading.md#a-signal-as-an-event"};
inline constexpr Cause connection_limit{
    "the server stops at about a thousand connections",
    "select cannot watch descriptors from 1024 up; epoll can. The limit on open files (ulimit -n) "
    "is often 1024 too.",
    "docs/workshop/5-async-socket.md#from-select-to-epoll"};
inline constexpr Cause dies_at_limit{
    "the server dies at about a thousand connections",
    "select cannot watch descriptors from 1024 up, and accept fails when the limit on open files "
    "is reached. Close or hold back such a client, and go on serving the others.",
    "docs/workshop/5-async-socket.md#from-select-to-epoll"};
inline constexpr Cause computes_on_loop{
    "one computation delays everyone",
    "A loop overlaps waiting, not computing. Hand long computations to a thread or a process.",
    "docs/workshop/9-offloading.md#workers"};
inline constexpr Cause no_load{
    "no request is heavy",
    "The protocol asks for the exponential recursion every time, with no table and no memo: it "
    "stands for real work.",
    "docs/protocol.md"};
inline constexpr Cause no_idle_timeout{"a silent client is never closed",
                                       "Each client needs a deadline, and the poll must return by "
                                       "the earliest one even if no socket is ready.",
                                       "docs/workshop/6-timers.md#an-idle-timeout"};
inline constexpr Cause early_timeout{
    "a client is closed before its time",
    "The idle time is in seconds, and starts again whenever the client sends something. A deadline "
    "that has been replaced must no longer fire.",
    "docs/workshop/6-timers.md#an-idle-timeout"};
inline constexpr Cause early_reply{
    "a reply does not wait for its delay",
    "With --delay-ms, each request waits that long from when it is read. A poll may return early, "
    "so compare each deadline with the clock.",
    "docs/workshop/6-timers.md#one-tick"};
inline constexpr Cause late_timer{"a delay ends late or never",
                                  "The poll must return by the earliest deadline even if no socket "
                                  "is ready, and then everything that is due must run.",
                                  "docs/workshop/6-timers.md#the-polls-timeout"};
inline constexpr Cause shared_delay{
    "one client's delay holds up the others",
    "Each request needs a deadline of its own, and the loop must go on while it waits.",
    "docs/workshop/6-timers.md#sleeping"};
inline constexpr Cause serial_delays{
    "a batch's delays add up",
    "Start the delay of every request that a read completes before waiting for any of them, and "
    "then send the replies in order.",
    "docs/workshop/7-promises.md#overlapping"};
inline constexpr Cause write_per_reply{
    "each reply costs a system call",
    "Add replies to a buffer, and send that once the requests of a read have been dealt with.",
    "docs/workshop/8-streams.md#one-write-a-turn"};
inline constexpr Cause unbounded_buffer{
    "replies pile up without bound",
    "Stop reading from a client while its unsent replies are above a high-water mark, and read on "
    "when they have drained.",
    "docs/workshop/8-streams.md#backpressure"};
inline constexpr Cause lost_wake_up{"the loop sleeps through a finished job",
                                    "If another thread computes the reply, it must wake the poll, "
                                    "through an eventfd or a pipe that the poll watches.",
                                    "docs/workshop/9-offloading.md#waking-the-loop"};
inline constexpr Cause abrupt_stop{"SIGTERM loses requests",
                                   "Take the signal as an event of the loop. Then stop listening, "
                                   "answer what has arrived, and only then exit.",
                                   "docs/workshop/9-offloading.md#shutting-down"};
inline constexpr Cause still_listens{"the server takes clients after SIGTERM",
                                     "Close the listening socket as soon as the signal arrives. "
                                     "The signal must wake the poll for that.",
                                     "docs/workshop/9-offloading.md#a-signal-as-an-event"};
inline constexpr Cause never_stops{
    "the server does not exit after SIGTERM",
    "Close each client once it has its replies, the silent ones too. With the last one gone, "
    "nothing may keep the loop or a thread alive.",
    "docs/workshop/9-offloading.md#shutting-down"};
inline constexpr Cause unclean_stop{"the server does not exit with 0",
                                    "A stop that was asked for, and lost nothing, is a success.",
                                    "docs/workshop/9-offloading.md#shutting-down"};
inline constexpr Cause no_limit{
    "a limit of the protocol is not kept",
    "The largest request is 45. A line gets its error as soon as it has passed 1024 bytes, and the "
    "rest of it is thrown away: to keep it would let one client fill the memory.",
    "docs/protocol.md"};
inline constexpr Cause short_backlog{
    "the backlog is too short",
    "Clients wait there until they are accepted, and the kernel ignores those that do not fit. "
    "Give listen a large number, such as SOMAXCONN.",
    "docs/workshop/own-server.md#step-1"};
inline constexpr Cause spins_at_limit{
    "the loop spins while no descriptor is free",
    "When accept fails with EMFILE, the client stays in the backlog, and so the listener stays "
    "readable. Stop watching it for a while, or until a client has left.",
    "docs/workshop/own-server.md#step-3"};
inline constexpr Cause nagle{
    "the kernel holds small replies back",
    "Nagle's algorithm keeps a small packet until the last one is acknowledged, which can take "
    "40 ms. Set TCP_NODELAY.",
    "docs/workshop/own-server.md#step-8"};
inline constexpr Cause delay_is_idleness{
    "a client is closed while the server owes it a reply",
    "The idle time is for a client that keeps the server waiting. Stop its clock during a delay.",
    "docs/workshop/6-timers.md#an-idle-timeout"};
inline constexpr Cause spins_on_leaver{
    "the loop spins on a connection that has ended",
    "A socket stays readable at the end of its input, and epoll reports EPOLLERR and EPOLLHUP "
    "unasked. Stop watching the first, and close the second.",
    "docs/workshop/own-server.md#step-5"};
inline constexpr Cause stale_reply{
    "a client gets the reply of one that has gone",
    "A timer or a job can outlive its client, and the next client gets the same descriptor. Cancel "
    "it, or let it find its client by something that is never used again.",
    "docs/workshop/own-server.md#step-6"};
inline constexpr Cause inherited_socket{
    "a child process keeps a socket open",
    "A process inherits the descriptors that are open when it starts, and a socket closes only "
    "with its last copy. Start the worker processes before you open any socket.",
    "docs/workshop/own-server.md#step-9"};
inline constexpr Cause job_dropped{
    "SIGTERM loses a request that a worker has",
    "A client is finished when it has all its replies, and not when its input has ended. Keep it, "
    "and the loop, until its jobs have come back.",
    "docs/workshop/9-offloading.md#shutting-down"};
inline constexpr Cause backlog_dropped{
    "SIGTERM loses the clients in the backlog",
    "They have connected, and may have sent a request. Accept them before you close the listener.",
    "docs/workshop/9-offloading.md#shutting-down"};
inline constexpr Cause half_line_answered{
    "half a line is answered after SIGTERM",
    "The server has ended that input, and not the client, so \"3\" may be the start of \"30\". "
    "Drop a last line that has no newline.",
    "docs/workshop/9-offloading.md#shutting-down"};
inline constexpr Cause closes_too_soon{
    "SIGTERM loses replies that the kernel still holds",
    "A request that comes after the close resets the connection, and the kernel drops what it has "
    "not delivered. Before you close, wait until its send queue (SIOCOUTQ) is empty.",
    "docs/workshop/9-offloading.md#shutting-down"};
inline constexpr Cause endless_grace{
    "the grace period has no end",
    "Set a timer for --grace when the signal comes. When it fires, end without waiting for a "
    "computation to finish.",
    "docs/workshop/9-offloading.md#shutting-down"};
inline constexpr Cause short_grace{
    "the clients do not get their grace period",
    "While a request is unanswered, go on until --grace seconds have passed since the signal.",
    "docs/workshop/9-offloading.md#shutting-down"};
inline constexpr Cause silent_loss{
    "the exit code hides a lost request",
    "Whoever stopped the server cannot tell otherwise. Exit with 3 if the grace period runs out.",
    "docs/workshop/9-offloading.md#shutting-down"};
inline constexpr Cause computes_for_nobody{
    "a computation goes on for a client that has gone",
    "Notice the reset while the job runs, and set a flag that the job keeps looking at.",
    "docs/workshop/10-cancellation.md#stopping-a-job"};
inline constexpr Cause no_deadline{
    "a request does not end at its deadline",
    "With --deadline-ms, a timer cancels the request's job. The request then gets one line that "
    "starts with \"error: \", and the connection goes on.",
    "docs/workshop/10-cancellation.md#a-timeout"};
inline constexpr Cause early_deadline{
    "a request is given up before its deadline",
    "The deadline is in milliseconds, and each request has its own. The timer of one that has "
    "ended must no longer fire.",
    "docs/workshop/10-cancellation.md#a-timeout"};
inline constexpr Cause computes_past_deadline{
    "a computation goes on after its deadline",
    "To stop waiting for a job does not stop the job. Set a flag that it keeps looking at.",
    "docs/workshop/10-cancellation.md#stopping-a-job"};
inline constexpr Cause no_return{
    "the server does not come to its own end",
    "When the grace period is over, cancel what is left, wait until it has ended, and join the "
    "workers. Then print \"stopped\" and return from main.",
    "docs/workshop/10-cancellation.md#the-end-of-the-server"};
inline constexpr Cause silence{"no reply came", "I cannot tell why from here. What I saw is above.",
                               "docs/check.md#what-it-can-see"};

}  // namespace causes
}  // namespace bench::check
