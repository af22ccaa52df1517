// One open connection: what a driver must provide, and how it waits for its socket.
#pragma once

#include <fibloop/async/wait_queue.hpp>
#include <fibloop/sql/detail/result_builder.hpp>
#include <fibloop/sql/detail/statement.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop::sql::detail {

/// It is used in fibers, one call at a time. After an Error or a std::invalid_argument it is fit
/// for more. After a ConnectionLost it is only fit to be destroyed. Any other exception has
/// interrupted a statement: call `stop`, and then destroy it.
class Session {
 public:
  virtual ~Session() = default;

  /// The first call on a new session. It applies the driver's settings and Options::on_connect.
  virtual void set_up() = 0;
  /// Rolls back, and leaves the session as `set_up` left it.
  virtual void clean() = 0;
  /// Nothing of the statement is kept afterwards, here or on the server.
  virtual void run(const Statement& statement, ResultBuilder& builder) = 0;
  /// Sends text that has no parameters, and drops any rows.
  virtual void command(const std::string& text) = 0;
  /// True unless it is known that no transaction is open.
  virtual bool in_transaction() const = 0;
  /// Makes the server give up the interrupted statement, and returns once it has.
  virtual void stop(ThreadPool& threads) = 0;

  /// A server has nothing to say between statements, except that it is closing the connection.
  bool has_input() const;

 protected:
  explicit Session(int socket);

  /// Pauses the fiber until there is input, or else room to write if that is wanted.
  void wait(bool or_write);
  /// The same, but it also returns after `limit`. False if that is why it did.
  bool wait(bool or_write, Delay limit);
  int socket() const { return socket_.number(); }

 private:
  // Our own duplicate, as a client library closes its descriptor when it likes, even if watched.
  os::Descriptor socket_;
  WaitQueue<> ready_{{"the database on socket", socket()}};
  Handle reader_;  // Kept from one wait to the next, which saves two system calls a statement.
};

/// libpq and libmariadb leave errors in OpenSSL's queue, which all TLS connections of a thread
/// share. The next one that has to wait for input would take such an error for its own, and break.
void clear_tls_errors();

}  // namespace fibloop::sql::detail
