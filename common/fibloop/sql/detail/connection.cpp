#include <fibloop/sql/detail/connection.hpp>

#include <fcntl.h>
#include <openssl/err.h>

#include <fibloop/async/fiber.hpp>
#include <fibloop/os/error.hpp>
#include <fibloop/os/kernel_queues.hpp>

namespace fibloop::sql::detail {
namespace {

std::size_t size_of(const std::vector<Value>& values) {
  constexpr std::size_t number_and_heading = 40;
  std::size_t size = 0;
  for (const Value& value : values) {
    // In a list, a byte may take two to write.
    if (value.items() != nullptr) size += 2 * size_of(*value.items());
    size += number_and_heading + value.bytes().value_or("").size();
  }
  return size;
}

}  // namespace

Connection::Connection(int socket)
    : socket_(os::checked(::fcntl(socket, F_DUPFD_CLOEXEC, 0), "duplicate a database socket")) {}

void Connection::require_own_session(const Options& options, std::string_view use,
                                     std::string_view remedy) const {
  if (!is_pooled() || options.pooler_keeps_sessions) return;
  throw std::logic_error(fmt::format(
      "a pooler such as PgBouncer may pass the settings of {} to others: {}, connect to the server "
      "itself or, if the pooler is in session mode, set Options::pooler_keeps_sessions",
      use, remedy));
}

bool Connection::has_input() const { return os::has_input(socket()); }

void Connection::wait(bool or_write) {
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

bool Connection::wait(bool or_write, Delay limit) {
  const Handle timer = Loop::current().after(limit, [this] { ready_.resolve_all(); });
  wait(or_write);
  return timer.active();
}

std::size_t size_of(const Request& request) {
  return request.statement.text.size() + size_of(request.parameters);
}

void refuse_nul_in_statement(std::string_view text) {
  if (text.find('\0') == std::string_view::npos) return;
  throw std::invalid_argument("the statement holds a NUL byte: pass such values as parameters");
}

std::string literal_of(double number) {
  const std::string digits = fmt::format("{}", number);
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

std::string hex_of(std::string_view bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) digits += fmt::format("{:02x}", byte);
  return digits;
}

void clear_tls_errors() {
  if (ERR_peek_error() != 0) ERR_clear_error();  // Looking is the quicker of the two.
}

}  // namespace fibloop::sql::detail
