// The MariaDB and MySQL driver, on libmariadb's non-blocking calls.

#include <errmsg.h>
#include <fcntl.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <sys/socket.h>

#include <unordered_map>

#include <fibloop/async/events.hpp>
#include <fibloop/async/fiber.hpp>
#include <fibloop/os/error.hpp>
#include <fibloop/sql/session.hpp>

namespace fibloop::sql::detail {
namespace {

using MyConnection = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

// libmariadb reads on for as long as there is input, so a long result must give way now and then.
constexpr std::size_t rows_per_turn = 4096;

struct Login {
  ServerUrl url;
  unsigned seconds;
  std::string tls_mode = "prefer";
  std::string authority;

  /// It blocks.
  MyConnection connect() const {
    MyConnection connection(mysql_init(nullptr), mysql_close);
    if (!connection) throw std::bad_alloc();
    const auto set = [&](mysql_option option, auto value) {
      mysql_options(connection.get(), option, &value);
    };
    set(MYSQL_OPT_PROTOCOL, unsigned{MYSQL_PROTOCOL_TCP});
    set(MYSQL_OPT_CONNECT_TIMEOUT, seconds);
    set(MYSQL_OPT_READ_TIMEOUT, seconds);  // The non-blocking calls leave it to us, who ignore it.
    set(MYSQL_OPT_LOCAL_INFILE, 0U);       // Or the server could ask for any of our files.
    set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(tls_mode != "disable"));
    set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(tls_mode == "verify-full"));
    if (!authority.empty()) mysql_options(connection.get(), MYSQL_OPT_SSL_CA, authority.c_str());
    mysql_options(connection.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");

    // With CLIENT_FOUND_ROWS an update counts the rows that it matched, as PostgreSQL's does.
    MYSQL* const mysql = connection.get();
    if (mysql_real_connect(mysql, url.host.c_str(), url.user.c_str(), url.password.c_str(),
                           url.path.empty() ? nullptr : url.path.c_str(), url.port, nullptr,
                           CLIENT_FOUND_ROWS) == nullptr) {
      throw ConnectFailed(mysql_error(mysql), mysql_sqlstate(mysql), mysql_errno(mysql));
    }
    return connection;
  }
};

/// Whether the text has a star that is not plainly COUNT(*) or part of a comment's marks.
bool may_select_star(std::string_view text) {
  for (auto at = text.find('*', 1); at != std::string_view::npos; at = text.find('*', at + 1)) {
    if (text[at - 1] != '(' && text[at - 1] != '/' && text.substr(at, 2) != "*/") return true;
  }
  return false;
}

MYSQL_BIND bind_parameter(const Value& value) {
  MYSQL_BIND bind{.buffer_type = MYSQL_TYPE_NULL};
  const auto point_at = [&](const void* data, enum_field_types type) {
    bind.buffer = const_cast<void*>(data);
    bind.buffer_type = type;
  };
  if (const auto* const integer = std::get_if<std::int64_t>(&value.data())) {
    point_at(integer, MYSQL_TYPE_LONGLONG);
  } else if (const auto* const large = std::get_if<std::uint64_t>(&value.data())) {
    point_at(large, MYSQL_TYPE_LONGLONG);
    bind.is_unsigned = 1;
  } else if (const auto* const real = std::get_if<double>(&value.data())) {
    point_at(real, MYSQL_TYPE_DOUBLE);
  } else if (const auto* const bytes = std::get_if<std::string>(&value.data())) {
    point_at(bytes->data(), MYSQL_TYPE_STRING);
    bind.buffer_length = bytes->size();
  }
  return bind;
}

/// Where libmariadb puts one column of each row that it fetches.
struct ColumnBuffer {
  MYSQL_BIND bind_to(const MYSQL_FIELD& field) {
    switch (field.type) {
      case MYSQL_TYPE_TINY:
      case MYSQL_TYPE_SHORT:
      case MYSQL_TYPE_INT24:
      case MYSQL_TYPE_LONG:
      case MYSQL_TYPE_LONGLONG:
        bind.buffer_type = MYSQL_TYPE_LONGLONG;
        bind.buffer = &integer;
        bind.is_unsigned = static_cast<my_bool>((field.flags & UNSIGNED_FLAG) != 0);
        break;
      case MYSQL_TYPE_FLOAT:
      case MYSQL_TYPE_DOUBLE:
        bind.buffer_type = MYSQL_TYPE_DOUBLE;
        bind.buffer = &real;
        break;
      default:
        bind.buffer_type = MYSQL_TYPE_STRING;  // With no buffer: a fetch only tells its length.
    }
    bind.length = &length;
    bind.is_null = &is_null;
    return bind;
  }

  Value read(MYSQL_STMT* statement, unsigned column) {
    if (is_null != 0) return {};
    if (bind.buffer_type == MYSQL_TYPE_DOUBLE) return real;
    if (bind.buffer_type == MYSQL_TYPE_LONGLONG) {
      return bind.is_unsigned != 0 ? Value(static_cast<std::uint64_t>(integer)) : Value(integer);
    }
    std::string bytes(length, '\0');
    MYSQL_BIND whole{.buffer = bytes.data(), .buffer_length = length};
    whole.buffer_type = MYSQL_TYPE_STRING;
    if (length > 0 && mysql_stmt_fetch_column(statement, &whole, column, 0) != 0) {
      throw std::runtime_error(mysql_stmt_error(statement));
    }
    return bytes;
  }

  MYSQL_BIND bind{};
  std::int64_t integer = 0;
  double real = 0;
  unsigned long length = 0;
  my_bool is_null = 0;
};

class MariadbSession final : public Session {
 public:
  MariadbSession(MyConnection connection, std::shared_ptr<const Login> login)
      : Session(mysql_get_socket(connection.get())),
        connection_(std::move(connection)),
        login_(std::move(login)) {
    if (mysql_options(my(), MYSQL_OPT_NONBLOCK, nullptr) != 0) throw std::bad_alloc();
    os::checked(::fcntl(socket(), F_SETFL, O_NONBLOCK), "make a database socket non-blocking");
    ::fcntl(mysql_get_socket(my()), F_SETFD, FD_CLOEXEC);
  }

  ~MariadbSession() override {
    connection_.reset();  // First, so that closing the statements only frees their memory.
    for (const auto& [text, statement] : prepared_) mysql_stmt_close(statement);
  }

  void set_up() override {
    ResultBuilder builder(4096);
    run("SELECT CONCAT('id = ', id, ' AND HEX(host) = ', QUOTE(HEX(host)))"
        " FROM information_schema.processlist WHERE id = CONNECTION_ID()",
        {}, builder);
    for (const Row& row : builder.result.rows) identity_ = row[0].as<std::string>();
  }

  // The server only stops a statement when another connection asks it to. A server that has been
  // restarted gives out the same ids again, so first see that this one is still ours.
  Callback stopper() const override {
    if (identity_.empty()) return nullptr;
    return [login = login_, kill = "KILL " + std::to_string(mysql_thread_id(my())),
            find = "SELECT 1 FROM information_schema.processlist WHERE " + identity_] {
      const MyConnection other = login->connect();
      if (mysql_query(other.get(), find.c_str()) != 0) return;
      mysql_free_result(mysql_store_result(other.get()));
      if (mysql_affected_rows(other.get()) == 1) mysql_query(other.get(), kill.c_str());
    };
  }

  void run(const std::string& text, std::span<const Value> parameters,
           ResultBuilder& builder) override {
    MYSQL_STMT* const statement = prepare(text);
    check_parameter_count(mysql_stmt_param_count(statement), parameters.size());
    std::vector<MYSQL_BIND> binds(parameters.size());
    std::transform(parameters.begin(), parameters.end(), binds.begin(), bind_parameter);
    if (mysql_stmt_bind_param(statement, binds.data()) != 0 ||
        call(mysql_stmt_execute_start, mysql_stmt_execute_cont, statement) != 0) {
      fail(statement);
    }

    if (mysql_stmt_field_count(statement) == 0) {
      builder.result.affected_rows = mysql_stmt_affected_rows(statement);
      builder.result.insert_id = mysql_stmt_insert_id(statement);
    }
    read_rows(statement, builder);
    while (mysql_stmt_more_results(statement) != 0) {  // A procedure may return several results.
      if (call(mysql_stmt_next_result_start, mysql_stmt_next_result_cont, statement) > 0) {
        fail(statement);
      }
      read_rows(statement, builder);
    }
  }

  void command(const char* text) override {
    if (call(mysql_query_start, mysql_query_cont, my(), text) != 0) fail(nullptr);
  }

  bool in_transaction() const override {
    unsigned status = 0;
    mariadb_get_info(my(), MARIADB_CONNECTION_SERVER_STATUS, &status);
    return (status & SERVER_STATUS_IN_TRANS) != 0;
  }

 private:
  MYSQL* my() const { return connection_.get(); }

  /// Each non-blocking call is a pair of functions. They return what to wait for, or 0 when done.
  template <typename Return, typename Subject, typename... Args>
  Return call(int (*start)(Return*, Subject*, Args...), int (*resume)(Return*, Subject*, int),
              Subject* subject, std::type_identity_t<Args>... args) {
    constexpr int socket_events = MYSQL_WAIT_READ | MYSQL_WAIT_WRITE;
    Return result{};
    int wanted = start(&result, subject, args...);
    // A call cannot be left half done. If the wait is cancelled, make it fail without waiting.
    const os::ScopeExit wind_up([&] {
      if (wanted != 0) ::shutdown(socket(), SHUT_RDWR);
      while (wanted != 0) wanted = resume(&result, subject, wanted & socket_events);
    });
    while (wanted != 0) {
      wait((wanted & MYSQL_WAIT_WRITE) != 0);
      wanted = resume(&result, subject, wanted & socket_events);
    }
    return result;
  }

  MYSQL_STMT* prepare(const std::string& text) {
    if (const auto found = prepared_.find(text); found != prepared_.end()) {
      // libmariadb keeps a statement's columns, even when a change to its table alters them.
      if (!may_select_star(text)) return found->second;
      close(text);
    }
    if (prepared_.size() >= most_prepared) {
      while (!prepared_.empty()) close(prepared_.begin()->first);
    }
    MYSQL_STMT* const statement = mysql_stmt_init(my());
    if (statement == nullptr) throw std::bad_alloc();
    prepared_[text] = statement;
    try {
      if (call(mysql_stmt_prepare_start, mysql_stmt_prepare_cont, statement, text.data(),
               text.size()) != 0) {
        fail(statement);
      }
    } catch (const Error&) {
      close(text);
      throw;
    }
    return statement;
  }

  void close(const std::string& text) {
    call(mysql_stmt_close_start, mysql_stmt_close_cont, prepared_.extract(text).mapped());
  }

  void read_rows(MYSQL_STMT* statement, ResultBuilder& builder) {
    const unsigned count = mysql_stmt_field_count(statement);
    if (count == 0) return;
    const MYSQL_FIELD* const fields = mariadb_stmt_fetch_fields(statement);
    std::vector<std::string> labels(count);
    std::vector<ColumnBuffer> columns(count);
    std::vector<MYSQL_BIND> binds(count);
    for (unsigned column = 0; column < count; ++column) {
      labels[column] = fields[column].name;
      binds[column] = columns[column].bind_to(fields[column]);
    }
    if (mysql_stmt_bind_result(statement, binds.data()) != 0) fail(statement);
    const Row::Names names = std::make_shared<std::vector<std::string>>(std::move(labels));

    while (true) {
      const int status = call(mysql_stmt_fetch_start, mysql_stmt_fetch_cont, statement);
      if (status == MYSQL_NO_DATA) return;
      if (status != 0 && status != MYSQL_DATA_TRUNCATED) fail(statement);
      std::vector<Value> values;
      values.reserve(count);
      for (unsigned column = 0; column < count; ++column) {
        values.push_back(columns[column].read(statement, column));
      }
      builder.add_row(names, std::move(values));
      if (++builder.result.affected_rows % rows_per_turn == 0) await(sleep(Duration::zero()));
    }
  }

  [[noreturn]] void fail(MYSQL_STMT* statement) const {
    // An error in the middle of the rows is only noted on the connection.
    const bool own = statement != nullptr && mysql_stmt_errno(statement) != 0;
    const unsigned number = own ? mysql_stmt_errno(statement) : mysql_errno(my());
    const std::string message = own ? mysql_stmt_error(statement) : mysql_error(my());
    const std::string state = own ? mysql_stmt_sqlstate(statement) : mysql_sqlstate(my());
    const bool from_library = (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) ||
                              (number >= CER_MIN_ERROR && number <= CER_MAX_ERROR);
    if (from_library || number == ER_CONNECTION_KILLED || state.starts_with("08")) {
      throw ConnectionLost(message, state, number);
    }
    throw Error(message, state, number);
  }

  MyConnection connection_;
  std::shared_ptr<const Login> login_;
  std::string identity_;  // The condition that finds this session in the server's process list.
  std::unordered_map<std::string, MYSQL_STMT*> prepared_;  // Owned.
};

}  // namespace

Connector mariadb_connector(const ServerUrl& url, Duration limit) {
  const auto login = std::make_shared<Login>(Login{url, whole_seconds(limit)});
  if (url.host.empty()) login->url.host = "localhost";
  for (const auto& [key, value] : url.options) {
    if (key == "sslmode" && (value == "disable" || value == "prefer" || value == "verify-full")) {
      login->tls_mode = value;
    } else if (key == "sslrootcert") {
      login->authority = value;
    } else {
      throw std::invalid_argument(
          "bad URL: the options for MySQL are sslmode=disable|prefer|verify-full and sslrootcert");
    }
  }
  return [login] { return std::make_unique<MariadbSession>(login->connect(), login); };
}

}  // namespace fibloop::sql::detail
