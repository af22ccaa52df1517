// The diagnoses: every mistake that the probes can tell apart, and where the workshop explains it.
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

inline constexpr Cause crash{
    "the server crashed",
    "Look for a task or socket used after std::move, an empty optional or queue, or a reference "
    "that outlived its object across a pause.",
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
inline constexpr Cause lost_task{
    "a task was lost",
    "The loop ran out of tasks, though the one that accepts never ends. A task that pauses must be "
    "put somewhere, in the ready queue or the waiting area, or it is destroyed. One that throws "
    "ends too, and the server then prints why.",
    "docs/workshop/2-generators.md#the-scheduler"};
inline constexpr Cause stopped_listening{
    "the server stopped listening",
    "It has exited, or the task that owns the listening socket has ended or was lost.",
    "docs/workshop/2-generators.md#the-scheduler"};
inline constexpr Cause dropped_connection{
    "the connection was closed too early",
    "A socket closes when its handler ends. The handler must loop until the end of input, and "
    "\"nothing to read yet\" is not that end. Or it threw, or the scheduler dropped it.",
    "docs/workshop/1-blocking.md#the-handler"};
inline constexpr Cause never_closes{
    "the end of input goes unnoticed",
    "A read of no bytes means that the client has finished. Feed that to the parser too, answer "
    "what it returns, and let the handler end.",
    "docs/workshop/1-blocking.md#the-handler"};
inline constexpr Cause no_reply{
    "a request was read but not answered",
    "One read may complete any number of requests, and each needs its reply, newline included, "
    "written to the socket. A generator does nothing unless somebody steps it.",
    "docs/workshop/1-blocking.md#the-handler"};
inline constexpr Cause wrong_reply{
    "a reply is wrong",
    "Each request gets one line, in the order asked: fibonacci(n), where fibonacci(0) is 0, or "
    "\"error: CAUSE\". Spaces, CRLF, + and leading zeros are accepted, and blank lines ignored.",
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
    "The only thread stays with one client until it sends or leaves. Use a read that comes back "
    "at once (try_read), and pause the task when there is nothing.",
    "docs/workshop/2-generators.md#the-handler"};
inline constexpr Cause blocking_write{
    "a blocking write holds up the other clients",
    "The only thread sleeps until one client makes room. Use a write that comes back at once "
    "(try_write), and pause the task while bytes are left.",
    "docs/workshop/2-generators.md#the-handler"};
inline constexpr Cause never_pauses{
    "a task keeps the thread",
    "Nothing interrupts a task, so a loop that retries without pausing shuts out all the others. "
    "Or the scheduler keeps picking the same task: a paused one goes to the back of the queue.",
    "docs/workshop/2-generators.md#the-scheduler"};
inline constexpr Cause greedy_reader{
    "a busy client starves the others",
    "A task that pauses only when its socket is empty never pauses for a client that keeps it "
    "full. Pause before every read.",
    "docs/workshop/2-generators.md#the-handler"};
inline constexpr Cause never_woken{
    "a ready socket does not wake its task",
    "The kernel reports only what it was asked to watch. Check that every wait reaches select or "
    "epoll, with the right socket and direction, and that select gets the highest number plus one.",
    "docs/workshop/3-select-scheduler.md#asking-the-kernel"};
inline constexpr Cause wrong_direction{
    "a task waits for the wrong direction",
    "A reader must wait until its socket is readable, and a writer until it is writable. The "
    "other direction is ready at once, so that the task spins, or never, so that it hangs.",
    "docs/workshop/3-select-scheduler.md#asking-the-kernel"};
inline constexpr Cause busy_polling{
    "the loop polls instead of sleeping",
    "With nothing to do, the thread should sleep in select or epoll_wait, with no timeout, and "
    "then wake only the tasks whose sockets were reported.",
    "docs/workshop/3-select-scheduler.md#asking-the-kernel"};
inline constexpr Cause connection_limit{
    "the server stops at about a thousand connections",
    "select cannot watch descriptors from 1024 up; epoll can. The limit on open files (ulimit -n) "
    "is often 1024 too.",
    "docs/workshop/5-async-socket.md#from-select-to-epoll"};
inline constexpr Cause computes_on_loop{
    "one computation delays everyone",
    "A loop overlaps waiting, not computing. Hand long computations to a thread or a process.",
    "docs/workshop/5-async-socket.md#see-the-wall"};
inline constexpr Cause no_load{
    "no request is heavy",
    "The protocol asks for the exponential recursion every time, with no table and no memo: it "
    "stands for real work.",
    "docs/protocol.md"};
inline constexpr Cause missing_wall{
    "this stage's wall is missing",
    "The server is built differently from this stage, so the check cannot tell that it has the "
    "lesson. If you have gone ahead on purpose, give a later --stage, or none.",
    "docs/check.md#walls"};
inline constexpr Cause silence{
    "no reply came",
    "The server may be blocked on another client, or the task may never get its turn. Start it "
    "with `fibbench check -- COMMAND`, and I can look closer.",
    "docs/check.md#what-it-can-see"};

}  // namespace causes
}  // namespace bench::check
