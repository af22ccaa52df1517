// The MariaDB and MySQL driver. It makes libmariadb's ordinary calls in a fiber. Where one of them
// would block, the library calls `wait_for_socket` instead, which pauses the fiber.

#include <fcntl.h>
#include <poll.h>

#include <unordered_map>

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

/// Whether the server is sure to find one placeholder for each parameter. If it found fewer, it
/// would misread the parameters. What a backslash means depends on the server's settings.
bool placeholders_surely_match(const Request& request) {
  const std::string_view text = request.statement.text;
  const std::size_t count = request.parameters.size();
  return count <= most_parameters && find_placeholders(text, Dialect::mysql).size() == count &&
         std::cmp_equal(std::ranges::count(text, '?'), count) &&
         text.find('\\') == std::string_view::npos;
}

class MariadbConnection final : public Connection {
 public:
  MariadbConnection(MyConnection connection, MariadbIdentity identity,
                    std::shared_ptr<const MariadbLogin> login)
      : Connection(mysql_get_socket(connection.get())),
        connection_(std::move(connection)),
        identity_(std::move(identity)),
        login_(std::move(login)) {
    mysql_optionsv(my(), MARIADB_OPT_IO_WAIT, wait_for_socket);
    os::checked(::fcntl(socket(), F_SETFL, O_NONBLOCK), "make a database socket non-blocking");
    ::fcntl(mysql_get_socket(my()), F_SETFD, FD_CLOEXEC);
    os::enable_keepalive(socket(), std::chrono::seconds(30));
  }

  ~MariadbConnection() override {
    connection_.reset();  // First, so that closing a statement only frees its memory.
    if (one_shot_ != nullptr) mysql_stmt_close(one_shot_);
    forget_prepared();
    clear_tls_errors();
  }

  void set_up(const Options& options) override {
    on_connect_ = options.on_connect;
    restore_settings();
    first_database_ = current_database();
  }

  // mysql_change_user would do more of this, but the server counts it against an account's logins.
  bool reset() override {
    const bool rolls_back = in_transaction();
    if (call(mysql_reset_connection, my()) != 0) fail();
    forget_prepared();
    restore_settings();
    if (current_database() != first_database_) {
      throw ConnectionLost("no statement takes a session back to having no database", "08003");
    }
    return rolls_back;
  }

  void run(const Request& request, ResultBuilder& builder, Then then) override {
    refuse_nul_in_statement(request.statement.text);
    if (request.statement.kind == Statement::Kind::script)
      return run_script(request.statement.text);
    if (std::ranges::any_of(request.parameters, needs_writing_out)) {
      return run(written_out(request), builder, then);
    }
    execute(request, request.statement.kind == Statement::Kind::prepared && then == Then::more);
    if (mysql_stmt_field_count(statement_) == 0) {
      builder.result.affected_rows = mysql_stmt_affected_rows(statement_);
      builder.result.insert_id = mysql_stmt_insert_id(statement_);
    }
    read_rows(builder);
    while (mysql_stmt_more_results(statement_) != 0) {  // A procedure may return several results.
      if (call(mysql_stmt_next_result, statement_) > 0) fail();
      read_rows(builder);
    }
    take_status();
    close_statement();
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
    MariadbConnection* const self = std::exchange(calling, nullptr);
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

  void restore_settings() {
    is_in_utc_ = false;  // Until the server says so.
    run_script(identity_.after_reset);
    for (const std::string& statement : on_connect_) run_script(statement);
  }

  std::string current_database() const {
    const char* name = nullptr;
    mariadb_get_info(my(), MARIADB_CONNECTION_SCHEMA, static_cast<void*>(&name));
    return name != nullptr ? name : "";
  }

  /// Notes what the server has said at the end of a statement.
  void take_status() {
    status_is_stale_ = false;
    constexpr auto variables = SESSION_TRACK_SYSTEM_VARIABLES;
    const char* text = nullptr;
    std::size_t size = 0;
    for (int end = mysql_session_track_get_first(my(), variables, &text, &size); end == 0;
         end = mysql_session_track_get_next(my(), variables, &text, &size)) {
      const bool is_zone = std::string_view(text, size) == "time_zone";
      if (mysql_session_track_get_next(my(), variables, &text, &size) != 0 || !is_zone) continue;
      std::string_view zone(text, size);
      if (zone == "SYSTEM") zone = identity_.system_zone;
      is_in_utc_ = zone == "+00:00" || zone == "UTC" || zone == "Etc/UTC";
    }
  }

  void run_script(const std::string& text) {
    if (text.find_first_not_of(" \t\r\n") == std::string::npos) return;  // That would be an error.
    large_request_ = text.size() >= small_request;
    int status = call(mysql_query, my(), text.c_str());
    for (; status == 0; status = call(mysql_next_result, my())) {
      const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> rows(
          call(mysql_store_result, my()), mysql_free_result);
      if (mysql_errno(my()) != 0) fail();
      take_status();
    }
    if (status > 0) fail();
  }

  void execute(const Request& request, bool keep) {
    const std::string& text = request.statement.text;
    large_request_ = size_of(request) >= small_request;
    parameters_.assign(request.parameters, is_in_utc_);
    const auto count = static_cast<unsigned>(parameters_.binds.size());
    const auto bind = [&] {
      if (count > 0 && mysql_stmt_bind_param(statement_, parameters_.binds.data()) != 0) fail();
    };

    if (const auto found = keep ? prepared_.find(text) : prepared_.end();
        found != prepared_.end()) {
      statement_ = found->second;
      statement_->field_count = 0;  // Or the library would not notice that its columns changed.
    } else {
      statement_ = one_shot_ = mysql_stmt_init(my());
      if (statement_ == nullptr) throw std::bad_alloc();
      if (!keep && !large_request_ && placeholders_surely_match(request)) {
        // MariaDB prepares and executes in one round trip. For MySQL the library takes two.
        mysql_stmt_attr_set(statement_, STMT_ATTR_PREBIND_PARAMS, &count);
        bind();
        if (call(mariadb_stmt_execute_direct, statement_, text.data(), text.size()) != 0) fail();
        return;
      }
      if (call(mysql_stmt_prepare, statement_, text.data(), text.size()) != 0) fail();
      if (keep && prepared_.size() < most_prepared)
        prepared_[text] = std::exchange(one_shot_, nullptr);
    }
    const std::size_t placeholders = mysql_stmt_param_count(statement_);
    if (placeholders != count) close_statement();
    require_parameter_count(placeholders, count);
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
      binds[column] = columns[column].bind_to(fields[column], is_in_utc_);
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
    statement_ = nullptr;
    if (one_shot_ != nullptr) call(mysql_stmt_close, std::exchange(one_shot_, nullptr));
  }

  /// Once the server has dropped them, closing one only frees its memory.
  void forget_prepared() {
    for (const auto& [text, statement] : std::exchange(prepared_, {})) mysql_stmt_close(statement);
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

  // The connection whose call is running. The library's hook takes no argument that could say.
  static inline thread_local MariadbConnection* calling = nullptr;

  MyConnection connection_;
  bool uses_tls_ = mysql_get_ssl_cipher(my()) != nullptr;
  MariadbIdentity identity_;
  std::shared_ptr<const MariadbLogin> login_;
  std::vector<std::string> on_connect_;
  std::string first_database_;
  bool is_in_utc_ = false;
  std::unordered_map<std::string, MYSQL_STMT*> prepared_;  // Owned.
  MYSQL_STMT* one_shot_ = nullptr;                         // Owned, while it runs.
  MYSQL_STMT* statement_ = nullptr;                        // The one of those that runs.
  MariadbParameters parameters_;
  std::exception_ptr interruption_;
  bool large_request_ = false;
  // An error does not say whether a transaction is open, and a procedure may have begun one.
  bool status_is_stale_ = false;
};

}  // namespace

Driver mariadb_driver(const ServerUrl& url, const Options& options) {
  const auto login = std::make_shared<const MariadbLogin>(url, options.connect_limit);
  return {Dialect::mysql, [login](ThreadPool& threads) {
            auto [connection, identity] =
                await(threads.submit([login] { return login->connect(); }));
            return std::make_unique<MariadbConnection>(std::move(connection), std::move(identity),
                                                       login);
          }};
}

}  // namespace fibloop::sql::detail
