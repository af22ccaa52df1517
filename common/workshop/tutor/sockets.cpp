// The rules for a stage's reads and writes. The first connections also get the worst that a kernel
// may do, reads that give nothing and writes that take one byte, so that no mistake depends on
// luck.

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <exception>
#include <map>
#include <string>

#include <fmt/format.h>

#include "kernel.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
decltype(accept4) __real_accept4;
decltype(recv) __real_recv;
decltype(send) __real_send;
decltype(close) __real_close;
}
// NOLINTEND(readability-identifier-naming)

namespace tutor {
namespace {

using fibloop::os::Direction;

struct Connection {
  int awkward_reads = 0;  // How many are still to come.
  int awkward_writes = 0;
  int reads_after_end = 0;
  int reads_since_write = 0;
  int reads_while_full = 0;  // Reads since a write left bytes over.
  bool is_full = false;
  bool read_gave_nothing = false;
  std::string offered;  // The last write, if it was cut short on purpose.
  std::string unsent;   // What was left of it.
  Stack short_write;
};

/// The connections that get awkward reads and writes: those of fibbench's first five probes, which
/// go to the first server that it starts.
constexpr int early_connections = 6;

bool is_first_server() {
  static const bool first = leave_mark("started");
  return first;
}

std::map<int, Connection> connections;  // By socket.
int accept_calls = 0;
int accepted = 0;
std::optional<Wait> held_up;  // The last call, if it could not go on.
int retries = 0;              // Repeats of that call, with no other call in between.

Connection* find_connection(int socket) {
  if (!is_watched()) return nullptr;
  const auto found = connections.find(socket);
  return found == connections.end() ? nullptr : &found->second;
}

bool may_block(int socket, int flags) {
  return (flags & MSG_DONTWAIT) == 0 && (::fcntl(socket, F_GETFL) & O_NONBLOCK) == 0;
}

void check_call(std::string_view verb, bool blocks) {
  if (stage() < 2) return;
  if (::gettid() != ::getpid()) {
    fail({"a client is served by another thread or process",
          fmt::format("This {} is not on the main thread.", verb),
          "That works, but it leaves the taking of turns to the kernel. The exercise is to serve "
          "every client from one thread."},
         current_stack());
  }
  if (blocks) {
    fail({fmt::format("a blocking {} can hold up every client", verb),
          fmt::format("This {} does not come back until the client lets it.", verb),
          fmt::format("There is only one thread. Use try_{}, and pause when it cannot go on.{}",
                      verb,
                      stage() < 3 ? "" : " Do so even after a wait: \"ready\" is only a hint.")},
         current_stack());
  }
}

void note_held_up(Wait call) {
  const bool again = held_up && held_up->socket == call.socket;
  retries = again ? retries + 1 : 0;
  held_up = call;
  if (retries < 1000) return;
  const std::string_view verb = call.direction == Direction::read ? "read" : "write";
  fail({fmt::format("a {} is retried without a pause", verb),
        "It was tried 1000 times in a row, in vain, and nothing else ran in between.",
        stage() == 1 ? "This keeps a core busy with waiting. The blocking call sleeps instead."
                     : "Nothing interrupts a task. Pause inside the loop, each time round."},
       current_stack());
}

[[noreturn]] void fail_for_rest(const Connection& connection, std::string_view title,
                                std::string_view then, std::string_view cause = "") {
  fail({std::string(title),
        fmt::format("I had the kernel take only {} of the {} bytes {:?}. Then {}.",
                    connection.offered.size() - connection.unsent.size(), connection.offered.size(),
                    connection.offered.substr(0, 60), then),
        fmt::format("A write returns how many bytes it took. Drop exactly those from the front, "
                    "and repeat until none is left, however many tries that takes.{}",
                    cause)},
       connection.short_write);
}

constexpr std::string_view rest_dropped = "the rest of a short write is never sent";

void check_read(Connection& connection, bool blocks) {
  if (connection.reads_after_end > 3) {
    fail({"the end of input is ignored", "A read gave no bytes, and the handler kept on reading.",
          "An empty read means that the client has finished. Feed it to the parser like any other, "
          "and leave the loop when parser.finished(). It is not the same as \"nothing yet\"."},
         current_stack());
  }
  if (connection.reads_while_full > 16) {
    fail({"replies pile up without bound",
          "The client had stopped reading, and the server read request after request.",
          "A client that never reads could fill the server's memory. Wait until a reply has been "
          "sent before reading on."},
         current_stack());
  }
  if (!connection.unsent.empty() && (blocks || ++connection.reads_since_write > 1000)) {
    fail_for_rest(connection, rest_dropped, "the server went back to reading");
  }
}

void check_write(const Connection& connection, std::string_view bytes) {
  const std::string& unsent = connection.unsent;
  if (bytes.starts_with(unsent) || (!bytes.empty() && unsent.starts_with(bytes))) return;
  const std::string then = fmt::format("the server wrote {:?}", bytes.substr(0, 60));
  if (bytes.starts_with(connection.offered)) {
    fail_for_rest(connection, "bytes that were sent are sent again", then);
  }
  fail_for_rest(connection, "a short write is not followed by its rest", then);
}

ssize_t would_block() {
  errno = EAGAIN;
  return -1;
}

ssize_t read_socket(int socket, void* buffer, std::size_t size, int flags) {
  const bool blocks = may_block(socket, flags);
  check_call("read", blocks);
  Connection* const connection = find_connection(socket);
  if (fakes.empty_reads > 0) {
    --fakes.empty_reads;
    return would_block();
  }
  if (connection == nullptr) return __real_recv(socket, buffer, size, flags);

  check_read(*connection, blocks);
  if (connection->awkward_reads > 0) --connection->awkward_reads;
  const bool awkward = !blocks && connection->awkward_reads % 3 > 0;
  const ssize_t count = awkward ? would_block() : __real_recv(socket, buffer, size, flags);
  connection->read_gave_nothing = count < 0 && errno == EAGAIN;
  if (count > 0 && connection->is_full) ++connection->reads_while_full;
  if (count == 0) ++connection->reads_after_end;
  if (!connection->read_gave_nothing) {
    note_other_call();
    return count;
  }
  note_held_up({Direction::read, socket});
  if_missing(
      "try_read had just found nothing to read, which can happen even after a wait. Test its "
      "result, and if there is no value, try again later.");
  return would_block();
}

ssize_t send_at_most(int socket, std::string_view bytes, std::size_t most, int flags) {
  if (most == 0 && !bytes.empty()) return would_block();
  return __real_send(socket, bytes.data(), std::min(most, bytes.size()), flags);
}

ssize_t write_socket(int socket, std::string_view bytes, int flags) {
  const bool blocks = may_block(socket, flags);
  check_call("write", blocks);
  Connection* const connection = find_connection(socket);
  if (connection == nullptr) {
    return send_at_most(socket, bytes, fakes.send ? fakes.send(bytes) : bytes.size(), flags);
  }

  check_write(*connection, bytes);
  const bool awkward = connection->awkward_writes > 0;
  std::size_t most = bytes.size();
  if (awkward) most = --connection->awkward_writes % 3 == 1 && !blocks ? 0 : 1;
  const ssize_t count = send_at_most(socket, bytes, most, flags);
  const int error = errno;
  const bool broken = count < 0 && error != EAGAIN;
  const std::string_view rest = broken ? "" : bytes.substr(std::max<ssize_t>(count, 0));

  connection->read_gave_nothing = false;
  connection->reads_since_write = 0;
  connection->is_full = !rest.empty();
  if (rest.empty()) connection->reads_while_full = 0;
  connection->unsent = awkward ? rest : "";
  if (!connection->unsent.empty()) {
    connection->offered = bytes;
    connection->short_write = current_stack();
  }
  if (count > 0 || broken) note_other_call();
  if (!rest.empty()) note_held_up({Direction::write, socket});
  if (bytes.empty() && ++retries > 1000) {
    fail({"a loop goes on writing nothing", "No bytes were written, 1000 times in a row.",
          "The loop must end when no bytes are left."},
         current_stack());
  }
  errno = error;
  return count;
}

void check_close(const Connection& connection) {
  if (std::uncaught_exceptions() > 0) return;  // That has its own report.
  if (!connection.unsent.empty()) fail_for_rest(connection, rest_dropped, "the socket was closed");
  if (connection.read_gave_nothing && connection.reads_after_end == 0) {
    fail({"\"nothing yet\" is taken for the end of input",
          "try_read found nothing to read, and the next thing was that the socket was closed.",
          "No value means that the read should be tried again later, which can happen even after a "
          "wait. Only an empty string is the end of input."});
  }
}

}  // namespace

void note_other_call() {
  note_progress();
  if_missing(nullptr);
  held_up.reset();
  retries = 0;
}

void check_wait(Wait wait, const Stack& pause) {
  const Connection* const connection = find_connection(wait.socket);
  if (connection && !connection->unsent.empty() && wait.direction == Direction::read) {
    fail_for_rest(*connection, "a task waits to read, with a reply half sent",
                  "the task waited for its socket to be readable",
                  " While any are left, wait only for Direction::write.");
  }
  if (!held_up) return;
  if (held_up->socket != wait.socket) {
    fail({"a task waits for the wrong socket",
          fmt::format("It could not go on with socket {}, and waits for {}.", held_up->socket,
                      wait.socket),
          "Wait for the number() of the socket that held the task up."},
         pause);
  }
  if (held_up->direction == Direction::read && wait.direction == Direction::write) {
    fail({"a reader waits for the wrong direction",
          "try_read found nothing, and the task then waited for its socket to be writable.",
          "There is nearly always room to write, so the task spins. Wait for Direction::read."},
         pause);
  }
}

}  // namespace tutor

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int __wrap_accept4(int listener, sockaddr* address, socklen_t* size, int flags) {
  using namespace tutor;
  if (!is_watched()) return __real_accept4(listener, address, size, flags);
  note_other_call();
  if (is_first_server() && ++accept_calls == 1) {
    follow_tasks(true);
    return static_cast<int>(would_block());  // So that the first client finds the server waiting.
  }
  const int socket = __real_accept4(listener, address, size, flags);
  if (socket < 0) return socket;
  const bool is_early = is_first_server() && ++accepted <= early_connections;
  connections[socket] =
      is_early ? Connection{.awkward_reads = 9, .awkward_writes = 240} : Connection{};
  if (accepted == early_connections + 1) follow_tasks(false);
  return socket;
}

ssize_t __wrap_recv(int socket, void* buffer, std::size_t size, int flags) {
  return tutor::read_socket(socket, buffer, size, flags);
}

ssize_t __wrap_send(int socket, const void* bytes, std::size_t size, int flags) {
  return tutor::write_socket(socket, {static_cast<const char*>(bytes), size}, flags);
}

int __wrap_close(int descriptor) {
  if (const auto* const connection = tutor::find_connection(descriptor)) {
    tutor::check_close(*connection);
    tutor::connections.erase(descriptor);
  }
  return __real_close(descriptor);
}
}
// NOLINTEND(readability-identifier-naming)
