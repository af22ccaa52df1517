#include <fibloop/sql/detail/session.hpp>

#include <fcntl.h>
#include <openssl/err.h>

#include <fibloop/async/fiber.hpp>
#include <fibloop/os/error.hpp>
#include <fibloop/os/kernel_queues.hpp>

namespace fibloop::sql::detail {

Session::Session(int socket)
    : socket_(os::checked(::fcntl(socket, F_DUPFD_CLOEXEC, 0), "duplicate a database socket")) {}

bool Session::has_input() const { return os::has_input(socket()); }

void Session::wait(bool or_write) {
  Loop& loop = Loop::current();
  if (!reader_.active()) {
    reader_ = loop.watch(socket(), os::Direction::read, [this] {
      if (ready_.empty()) return reader_.cancel();  // Unread input would fire every tick.
      ready_.resolve_all();
    });
    reader_.set_background();  // While a statement runs, its deadline keeps the loop going.
  }
  Handle writer;
  if (or_write) {
    writer = loop.watch(socket(), os::Direction::write, [this] { ready_.resolve_all(); });
  }
  const Handle under_way = loop.hold_clock();
  trace::note("awaits the database on socket {}", socket());
  await(ready_.wait());
}

bool Session::wait(bool or_write, Delay limit) {
  const Handle timer = Loop::current().after(limit, [this] { ready_.resolve_all(); });
  wait(or_write);
  return timer.active();
}

void clear_tls_errors() {
  if (ERR_peek_error() != 0) ERR_clear_error();  // Looking is the quicker of the two.
}

}  // namespace fibloop::sql::detail
