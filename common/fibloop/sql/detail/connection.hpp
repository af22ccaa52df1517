// One open connection: what a driver must provide, and how it waits for its socket.
#pragma once

#include <fibloop/async/wait_queue.hpp>
#include <fibloop/sql/detail/result_builder.hpp>
#include <fibloop/sql/pool.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop::sql::detail {

/// How many statements a connection keeps prepared. Any more are read afresh each time.
inline constexpr std::size_t most_prepared = 256;

/// What follows a statement.
enum class Then { more, reset };

/// It is used in fibers, one call at a time. After an Error or a std::invalid_argument it is fit
/// for more. After a ConnectionLost it is only fit to be destroyed. Any other exception has
/// interrupted a statement: call `stop`, and then destroy it.
class Connection {
 public:
  virtual ~Connection() = default;

  /// The first call on a new connection. It notes what the login has set, and then resets it.
  virtual void set_up(const Options& options) = 0;
  /// Rolls back, leaves only what the login has set, and runs Options::on_connect. Returns whether
  /// there was a transaction to roll back.
  virtual bool reset() = 0;
  /// After Then::reset, the next call must be `reset`, which may be under way by then.
  virtual void run(const Request& request, ResultBuilder& builder, Then then) = 0;
  /// Sends as many of the requests as can go without waiting for answers, and returns how many.
  /// The next calls must be `run` for each of those. If they go `as_one`, which suits a
  /// transaction, the server skips those behind a failure, and no `run` is due for them.
  virtual std::size_t send_ahead(std::span<const Request* const> /*requests*/, bool /*as_one*/) {
    return 0;
  }
  /// Whether the server is reached through a pooler, which may give each transaction to another of
  /// the server's sessions.
  virtual bool is_pooled() const { return false; }
  /// True unless it is known that no transaction is open.
  virtual bool in_transaction() const = 0;
  /// Makes the server give up the interrupted statement, and returns once it has.
  virtual void stop(ThreadPool& threads) = 0;

  /// Throws std::logic_error if a pooler might pass on to others what `use` leaves in the session.
  void require_own_session(const Options& options, std::string_view use,
                           std::string_view remedy) const;
  /// A server has nothing to say between statements, except that it is closing the connection.
  bool has_input() const;

 protected:
  explicit Connection(int socket);

  /// Pauses the fiber until there is input, or else room to write if that is wanted.
  void wait(bool or_write);
  /// Waits for at most `limit`, and returns false if that has passed.
  bool wait(bool or_write, Delay limit);
  int socket() const { return socket_.number(); }

 private:
  // Our own duplicate, as a client library closes its descriptor when it likes, even if watched.
  os::Descriptor socket_;
  WaitQueue<> ready_{{"the database on socket", socket()}};
  Handle reader_;  // Kept from one wait to the next, which saves two system calls a statement.
};

/// About how many bytes it takes to send.
std::size_t size_of(const Request& request);

/// Throws std::invalid_argument if a C string would cut the text short.
void refuse_nul_in_statement(std::string_view text);

/// The literal that has a double's shortest digits, and is no integer: "0.1", "2.0", "1e+30".
std::string literal_of(double number);

/// Two hexadecimal digits for each byte.
std::string hex_of(std::string_view bytes);

/// libpq and libmariadb leave errors in OpenSSL's queue, which all TLS connections of a thread
/// share. The next one that has to wait for input would take such an error for its own, and break.
void clear_tls_errors();

}  // namespace fibloop::sql::detail
