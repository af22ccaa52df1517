// One open connection: what a driver must provide, and how it waits for its socket.
#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include <fibloop/async/promise.hpp>
#include <fibloop/io/server_url.hpp>
#include <fibloop/sql/result.hpp>

namespace fibloop::sql::detail {

/// A session keeps this many statements prepared. One more makes it start afresh.
inline constexpr std::size_t most_prepared = 100;

/// Gathers rows, and throws std::length_error once they take more memory than allowed.
class ResultBuilder {
 public:
  explicit ResultBuilder(std::size_t max_bytes) : max_bytes_(max_bytes) {}
  void add_row(const Row::Names& names, std::vector<Value> values);

  Result result;

 private:
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
};

/// It is made on a helper thread. From then on it is used in fibers, one call at a time.
/// After an Error or a std::invalid_argument it is fit for more; after any other exception, or a
/// ConnectionLost, it is only fit to be destroyed.
class Session {
 public:
  virtual ~Session() = default;

  /// The first call on a new session.
  virtual void set_up() = 0;
  virtual void run(const std::string& text, std::span<const Value> parameters,
                   ResultBuilder& builder) = 0;
  /// Sends a constant statement that returns no rows, without preparing it.
  virtual void command(const char* text) = 0;
  virtual bool in_transaction() const = 0;

  /// If closing the connection is not enough to stop its statement: a blocking function that does.
  virtual Callback stopper() const { return nullptr; }

  /// A server has nothing to say between statements, except that it is closing the connection.
  bool has_input() const;

 protected:
  explicit Session(int socket);

  /// Pauses the fiber until there is input, or else room to write if that is wanted.
  void wait(bool to_write);
  int socket() const { return socket_.number(); }
  static void check_parameter_count(std::size_t wanted, std::size_t given);

 private:
  // Our own duplicate, as a client library closes its descriptor when it likes, even if watched.
  os::Descriptor socket_;
  std::optional<Deferred<>> ready_;
  Handle reader_;  // Kept from one wait to the next, which saves two system calls a statement.
};

/// Opens a session, or throws ConnectFailed. It blocks, and may run on several threads at once.
using Connector = std::function<std::unique_ptr<Session>()>;

/// The client libraries' own time limits, which end the helper thread's wait, count in seconds.
inline unsigned whole_seconds(Duration limit) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(limit).count();
  return std::clamp<std::int64_t>(seconds + 1, 1, 86'400);
}

/// Each throws std::invalid_argument for an option in the URL that it does not know.
Connector postgres_connector(const ServerUrl& url, Duration limit);
Connector mariadb_connector(const ServerUrl& url, Duration limit);

}  // namespace fibloop::sql::detail
