// The MariaDB and MySQL driver. It makes libmariadb's ordinary calls in a fiber. Where one of them
// would block, the library calls `wait_for_socket` instead, which pauses the fiber.

#include <fcntl.h>
#include <poll.h>

#include <fibloop/async/events.hpp>
#include <fibloop/async/fiber.hpp>
#include <fibloop/os/error.hpp>
#include <fibloop/os/keepalive.hpp>
#include <fibloop/sql/detail/mariadb_errors.hpp>
#include <fibloop/sql/detail/mariadb_login.hpp>
#include <fibloop/sql/detail/mariadb_values.hpp>

namespace fibloop::sql::detail {
namespace {

// libmariadb reads on for as long as there is input, so a long result must give way now and then.
constexpr std::size_t rows_per_turn = 4096;

// A request of less than this always fits in the empty buffer of a socket.
constexpr std::size_t small_request = 4096;

std::size_t request_size(const Statement& statement) {
  std::size_t size = statement.text.size();
  for (const Value& value : statement.parameters) {
    size += 16 + value.bytes().value_or("").size();
  }
  return size;
}

/// Whether the server is sure to find one placeholder for each parameter. If it found fewer, it
/// would misread the parameters. What a backslash means depends on the server's settings.
bool placeholders_surely_match(const Statement& statement) {
  const std::size_t count = statement.parameters.size();
  return count <= most_parameters && statement.tokens.count("?") == count &&
         std::cmp_equal(std::ranges::count(statement.text, '?'), count) &&
         statement.text.find('\\') == std::string_view::npos;
}

class MariadbSession final : public Session {
 public:
  MariadbSession(MyConnection connection, MariadbIdentity identity,
                 std::shared_ptr<const MariadbLogin> login, std::vector<std::string> on_connect)
      : Session(mysql_get_socket(connection.get())),
        connection_(std::move(connection)),
        identity_(std::move(identity)),
        login_(std::move(login)),
        on_connect_(std::move(on_connect)) {
    mysql_optionsv(my(), MARIADB_OPT_IO_WAIT, wait_for_socket);
    os::checked(::fcntl(socket(), F_SETFL, O_NONBLOCK), "make a database socket non-blocking");
    ::fcntl(mysql_get_socket(my()), F_SETFD, FD_CLOEXEC);
    os::enable_keepalive(socket(), std::chrono::seconds(30));
  }

  ~MariadbSession() override {
    connection_.reset();  // First, so that closing a statement only frees its memory.
    if (statement_ != nullptr) mysql_stmt_close(statement_);
    clear_tls_errors();
  }

  void set_up() override {
    // A server may have other defaults. And on MariaDB, a role outlasts even a new login.
    const std::string role = identity_.role.empty() ? "" : ", ROLE " + identity_.role;
    command("SET NAMES utf8mb4, autocommit = 1" + role);
    for (const std::string& statement : on_connect_) command(statement);
  }

  // mysql_reset_connection is quicker, but it keeps the current database.
  void clean() override {
    const ServerUrl& url = login_->url();
    if (call(mysql_change_user, my(), url.user.c_str(), url.password.c_str(), login_->database()) !=
        0) {
      fail();
    }
    set_up();
  }

  void run(const Statement& statement, ResultBuilder& builder) override {
    statement_ = mysql_stmt_init(my());
    if (statement_ == nullptr) throw std::bad_alloc();
    execute(statement);
    if (mysql_stmt_field_count(statement_) == 0) {
      builder.result.affected_rows = mysql_stmt_affected_rows(statement_);
      builder.result.insert_id = mysql_stmt_insert_id(statement_);
    }
    read_rows(builder);
    while (mysql_stmt_more_results(statement_) != 0) {  // A procedure may return several results.
      if (call(mysql_stmt_next_result, statement_) > 0) fail();
      read_rows(builder);
    }
    status_is_stale_ = false;
    close_statement();
  }

  void command(const std::string& text) override {
    large_request_ = text.size() >= small_request;
    if (call(mysql_query, my(), text.c_str()) != 0) fail();
    int status = 0;
    while (status == 0) {
      mysql_free_result(call(mysql_store_result, my()));
      if (mysql_errno(my()) != 0) fail();
      status = call(mysql_next_result, my());
    }
    if (status > 0) fail();
    status_is_stale_ = false;
  }

  bool in_transaction() const override {
    unsigned status = 0;
    mariadb_get_info(my(), MARIADB_CONNECTION_SERVER_STATUS, &status);
    return status_is_stale_ || (status & SERVER_STATUS_IN_TRANS) != 0;
  }

  // The server only stops a statement when another connection asks it to.
  void stop(ThreadPool& threads) override {
    await(threads.submit(
        [login = login_, victim = identity_, socket = socket()] { login->kill(victim, socket); }));
  }

 private:
  MYSQL* my() const { return connection_.get(); }

  /// Makes a call that may wait. No exception may pass through the library, so if the wait is
  /// cancelled the call is made to fail, and the exception is thrown here.
  template <typename Function, typename... Arguments>
  std::invoke_result_t<Function, Arguments...> call(Function function, Arguments... arguments) {
    enter_library();
    const auto result = function(arguments...);
    calling = nullptr;
    if (interruption_) {
      clear_tls_errors();
      std::rethrow_exception(interruption_);
    }
    return result;
  }

  void enter_library() {
    calling = this;
    if (uses_tls_) clear_tls_errors();  // Unlike libpq, it trusts the queue to be empty.
  }

  /// Returns 1 to have the library try again, and 0 to have it give up.
  static int wait_for_socket(my_socket /*socket*/, my_bool to_read, int /*limit*/) noexcept {
    MariadbSession* const self = std::exchange(calling, nullptr);
    if (self == nullptr || self->interruption_) return 0;
    try {
      self->pause(to_read != 0);
    } catch (...) {
      self->interruption_ = std::current_exception();
      return 0;
    }
    self->enter_library();
    return 1;
  }

  void pause(bool to_read) {
    if (!to_read || !large_request_ || !uses_tls_) return wait(!to_read);
    // Over TLS, some versions ask to read when they mean to write. A full buffer gives that away,
    // unless it has drained this very moment, so do not wait for long.
    pollfd room{.fd = socket(), .events = POLLOUT};
    wait(/*or_write=*/::poll(&room, 1, 0) == 0, std::chrono::milliseconds(20));
  }

  void execute(const Statement& statement) {
    large_request_ = request_size(statement) >= small_request;
    std::vector<Value::Data> parameters(statement.parameters.size());
    std::ranges::transform(statement.parameters, parameters.begin(), &Value::data);
    std::vector<MYSQL_BIND> binds(parameters.size());
    std::ranges::transform(parameters, binds.begin(), bind_parameter);
    const auto bind = [&] {
      if (!binds.empty() && mysql_stmt_bind_param(statement_, binds.data()) != 0) fail();
    };
    const std::string_view text = statement.text;

    if (!large_request_ && placeholders_surely_match(statement)) {
      // MariaDB prepares and executes in one round trip. For MySQL the library takes two.
      const auto count = static_cast<unsigned>(binds.size());
      mysql_stmt_attr_set(statement_, STMT_ATTR_PREBIND_PARAMS, &count);
      bind();
      if (call(mariadb_stmt_execute_direct, statement_, text.data(), text.size()) != 0) fail();
      return;
    }
    if (call(mysql_stmt_prepare, statement_, text.data(), text.size()) != 0) fail();
    const std::size_t placeholders = mysql_stmt_param_count(statement_);
    if (placeholders != binds.size()) close_statement();
    statement.require_parameter_count(placeholders);
    bind();
    if (call(mysql_stmt_execute, statement_) != 0) fail();
  }

  void read_rows(ResultBuilder& builder) {
    const unsigned count = mysql_stmt_field_count(statement_);
    if (count == 0) return;
    const MYSQL_FIELD* const fields = mariadb_stmt_fetch_fields(statement_);
    std::vector<std::string> names(count);
    std::vector<ColumnBuffer> columns(count);
    std::vector<MYSQL_BIND> binds(count);
    for (unsigned column = 0; column < count; ++column) {
      names[column] = fields[column].name;
      binds[column] = columns[column].bind_to(fields[column]);
    }
    if (mysql_stmt_bind_result(statement_, binds.data()) != 0) fail();
    builder.start_rows(std::move(names));

    while (true) {
      const int status = call(mysql_stmt_fetch, statement_);
      if (status == MYSQL_NO_DATA) return;
      if (status != 0 && status != MYSQL_DATA_TRUNCATED) fail();
      builder.add_row([&](unsigned column) { columns[column].read(statement_, column, builder); });
      if (++builder.result.affected_rows % rows_per_turn == 0) await(sleep(Duration::zero()));
    }
  }

  /// The server does not answer this, so it costs no round trip.
  void close_statement() {
    if (statement_ != nullptr) call(mysql_stmt_close, std::exchange(statement_, nullptr));
  }

  [[noreturn]] void fail() {
    // An error in the middle of the rows is only noted on the connection.
    const bool own = statement_ != nullptr && mysql_stmt_errno(statement_) != 0;
    const unsigned number = own ? mysql_stmt_errno(statement_) : mysql_errno(my());
    const std::string message = own ? mysql_stmt_error(statement_) : mysql_error(my());
    const std::string state = own ? mysql_stmt_sqlstate(statement_) : mysql_sqlstate(my());
    if (means_connection_lost(number, state)) throw ConnectionLost(message, state, number);
    status_is_stale_ = true;
    close_statement();
    throw_refusal(message, state, number);
  }

  // The session whose call is running. The library's hook takes no argument that could say.
  static inline thread_local MariadbSession* calling = nullptr;

  MyConnection connection_;
  bool uses_tls_ = mysql_get_ssl_cipher(my()) != nullptr;
  MariadbIdentity identity_;
  std::shared_ptr<const MariadbLogin> login_;
  std::vector<std::string> on_connect_;
  MYSQL_STMT* statement_ = nullptr;  // Owned, while a statement runs.
  std::exception_ptr interruption_;
  bool large_request_ = false;
  // An error does not say whether a transaction is open, and a procedure may have begun one.
  bool status_is_stale_ = false;
};

}  // namespace

Driver mariadb_driver(const ServerUrl& url, const Options& options) {
  const auto login = std::make_shared<const MariadbLogin>(url, options.connect_limit);
  return {Dialect::mysql, [login, on_connect = options.on_connect](ThreadPool& threads) {
            auto [connection, identity] =
                await(threads.submit([login] { return login->connect(); }));
            return std::make_unique<MariadbSession>(std::move(connection), std::move(identity),
                                                    login, on_connect);
          }};
}

}  // namespace fibloop::sql::detail
