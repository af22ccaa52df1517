#include <fibloop/sql/detail/mariadb_login.hpp>

#include <poll.h>
#include <sys/un.h>

#include <thread>

#include <fmt/format.h>

namespace fibloop::sql::detail {
namespace {

using Rows = std::vector<std::vector<std::string>>;

[[noreturn]] void refuse_login(MYSQL* connection) {
  throw ConnectFailed(mysql_error(connection), mysql_sqlstate(connection), mysql_errno(connection));
}

/// The rows of a script's statements. NULL is the empty string.
Rows rows_of(MYSQL* connection, const std::string& script) {
  Rows rows;
  int status = mysql_query(connection, script.c_str());
  for (; status == 0; status = mysql_next_result(connection)) {
    const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(
        mysql_store_result(connection), mysql_free_result);
    while (const char* const* const row = result ? mysql_fetch_row(result.get()) : nullptr) {
      rows.emplace_back();
      for (const char* const value : std::span(row, mysql_num_fields(result.get()))) {
        rows.back().emplace_back(value != nullptr ? value : "");
      }
    }
  }
  if (status > 0) refuse_login(connection);
  return rows;
}

std::map<std::string, std::string> variables_of(MYSQL* connection, const std::string& script) {
  std::map<std::string, std::string> variables;
  for (const auto& row : rows_of(connection, script)) variables[row.at(0)] = row.at(1);
  return variables;
}

/// A reset gives each variable its global value, which undoes the server's `init_connect`. So we
/// try one, and add to the script whatever it has changed.
std::string with_variables_of_login(MYSQL* connection, std::string script) {
  const std::string probe = script + "; SHOW SESSION VARIABLES";
  const auto at_login = variables_of(connection, probe);
  if (mysql_reset_connection(connection) != 0) refuse_login(connection);
  auto after_reset = variables_of(connection, probe);
  // Those that have no global value are no settings, but such things as the time.
  const auto settings = variables_of(connection, "SHOW GLOBAL VARIABLES");
  for (const auto& [name, value] : at_login) {
    if (value == after_reset[name] || !settings.contains(name)) continue;
    const bool is_number = !value.empty() && value.find_first_not_of("0123456789.") == value.npos;
    const std::string as_text = fmt::format("_utf8mb4 x'{}'", hex_of(value));
    const std::string set = fmt::format("SET SESSION {} = {}", name, is_number ? value : as_text);
    if (mysql_query(connection, set.c_str()) == 0) script += "; " + set;  // Some are read-only.
  }
  return script;
}

std::string origin_query(const std::string& id) {
  return "SELECT HEX(host) FROM information_schema.processlist WHERE id = " + id;
}

std::string as_name(std::string_view expression) {
  return fmt::format("CONCAT('`', REPLACE({}, '`', '``'), '`')", expression);
}

MariadbIdentity identify(MYSQL* connection, const ServerUrl::Host& server) {
  const bool is_mariadb = mariadb_connection(connection) != 0;
  const std::vector<std::string> row =
      rows_of(connection, fmt::format("SET NAMES utf8mb4; SELECT ({}), @@system_time_zone, {}, {}",
                                      origin_query("CONNECTION_ID()"), as_name("DATABASE()"),
                                      is_mariadb ? as_name("CURRENT_ROLE()") : "NULL"))
          .at(0);
  // A server may have other defaults. Setting the zone makes it tell us that, as it will each
  // change.
  std::string script =
      "SET NAMES utf8mb4, autocommit = 1, session_track_schema = 1,"
      " session_track_system_variables = 'time_zone', time_zone = @@time_zone";
  // The role and the current database outlast a reset.
  if (is_mariadb) script += ", ROLE " + (row[3].empty() ? "NONE" : row[3]);
  if (!row[2].empty()) script += "; USE " + row[2];
  script += "; SELECT 1 FROM DUAL WHERE FALSE";  // So does FOUND_ROWS(), until the next SELECT.
  return {.server = server,
          .id = mysql_thread_id(connection),
          .origin = row[0],
          .system_zone = row[1],
          .after_reset = with_variables_of_login(connection, script)};
}

bool has_hung_up(int socket) {
  pollfd state{.fd = socket, .events = POLLRDHUP};
  return ::poll(&state, 1, 0) > 0;
}

/// The URL's hosts, or in their place the path that its `socket` option gives.
std::vector<ServerUrl::Host> hosts_of(const ServerUrl& url) {
  const auto socket = url.options.find("socket");
  if (socket == url.options.end()) return url.hosts;
  const std::string& host = url.hosts.front().name;
  if (url.hosts.size() > 1 || !(host.empty() || host == "localhost")) {
    throw std::invalid_argument("bad URL: with a socket, the host must be localhost or left out");
  }
  if (!is_unix_socket(socket->second)) {
    throw std::invalid_argument("bad URL: the socket's path must start with a slash");
  }
  return {{.name = socket->second}};
}

}  // namespace

MariadbLogin::MariadbLogin(const ServerUrl& url, Delay limit) : url_(url), limit_(limit) {
  url_.hosts = hosts_of(url);
  for (ServerUrl::Host& host : url_.hosts) {
    if (host.name.empty()) host.name = "localhost";
    if (is_unix_socket(host.name) && host.name.size() >= sizeof(sockaddr_un::sun_path)) {
      throw std::invalid_argument("bad URL: a socket's path may have at most 107 bytes");
    }
    host_names_.push_back(host.name);
  }
  tls_mode_ = verifies_by_default(url, host_names_) ? "verify-full" : "prefer";
  for (const auto& [key, value] : url.options) {
    if (key == "sslmode" && (value == "disable" || value == "prefer" || value == "verify-full")) {
      tls_mode_ = value;
    } else if (key == "sslrootcert") {
      authority_ = value;
    } else if (key != "socket") {
      throw std::invalid_argument(
          "bad URL: the options for MySQL are sslmode=disable|prefer|verify-full, sslrootcert and "
          "socket");
    }
  }
}

std::pair<MyConnection, MariadbIdentity> MariadbLogin::connect() const {
  const unsigned seconds = seconds_for_each_address(host_names_, limit_);
  for (auto host = url_.hosts.begin();; ++host) {
    try {
      MyConnection connection = connect_to(*host, seconds);
      MariadbIdentity identity = identify(connection.get(), *host);
      return {std::move(connection), std::move(identity)};
    } catch (const ConnectFailed& failure) {
      // A server that refuses the login has answered, and the next would say the same.
      if (host + 1 == url_.hosts.end() || failure.sqlstate == "28000") throw;
    }
  }
}

void MariadbLogin::kill(const MariadbIdentity& victim, int socket) const {
  if (victim.origin.empty()) return;
  const auto deadline = std::chrono::steady_clock::now() + limit_.value;
  const MyConnection killer =
      connect_to(victim.server, seconds_for_each_address({victim.server.name}, limit_));
  // All clients of a Unix socket have the same origin. But there, a server that has been restarted
  // is sure to have hung up on us.
  if (is_unix_socket(victim.server.name) && has_hung_up(socket)) return;
  const std::string id = std::to_string(victim.id);
  const auto lives = [&] {
    return rows_of(killer.get(), origin_query(id)) == Rows{{victim.origin}};
  };
  if (!lives() || mysql_query(killer.get(), ("KILL " + id).c_str()) != 0) return;
  // KILL only marks the connection, which may yet have much to roll back.
  for (auto pause = std::chrono::milliseconds(1); lives(); pause *= 2) {
    if (std::chrono::steady_clock::now() + pause > deadline) return;
    std::this_thread::sleep_for(pause);
  }
}

MyConnection MariadbLogin::connect_to(const ServerUrl::Host& host, unsigned seconds) const {
  // From 3.4, the library would skip the check for these two addresses, and not say so.
  const bool check_would_be_skipped =
      mysql_get_client_version() >= 30400 && (host.name == "127.0.0.1" || host.name == "::1");
  if (tls_mode_ == "verify-full" && check_would_be_skipped) {
    throw ConnectFailed(
        fmt::format("this libmariadb cannot check the certificate of {}: give a name, such as "
                    "localhost, or sslmode=prefer",
                    host.name),
        "08001");
  }
  clear_tls_errors();
  MyConnection connection(mysql_init(nullptr), mysql_close);
  MYSQL* const mysql = connection.get();
  if (mysql == nullptr) throw std::bad_alloc();
  const auto set = [&](mysql_option option, auto value) { mysql_options(mysql, option, &value); };
  const bool local = is_unix_socket(host.name);
  const bool wants_tls = local ? tls_mode_ == "verify-full" : tls_mode_ != "disable";
  set(MYSQL_OPT_PROTOCOL, unsigned{local ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP});
  set(MYSQL_OPT_CONNECT_TIMEOUT, seconds);
  set(MYSQL_OPT_READ_TIMEOUT, seconds);  // A session does its own waiting, and ignores this.
  set(MYSQL_OPT_LOCAL_INFILE, 0U);       // Or the server could ask for any of our files.
  set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(wants_tls));
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(tls_mode_ == "verify-full"));
  if (!authority_.empty()) mysql_options(mysql, MYSQL_OPT_SSL_CA, authority_.c_str());
  mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");

  // With CLIENT_FOUND_ROWS an update counts the rows that it matched, as PostgreSQL's does.
  // CLIENT_MULTI_STATEMENTS is for scripts: a statement with parameters is still only one.
  if (mysql_real_connect(mysql, local ? "localhost" : host.name.c_str(), url_.user.c_str(),
                         url_.password.c_str(), url_.path.empty() ? nullptr : url_.path.c_str(),
                         host.port, local ? host.name.c_str() : nullptr,
                         CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS) == nullptr) {
    const bool advise = verifies_by_default(url_, host_names_);
    throw ConnectFailed(advise ? with_tls_advice(mysql_error(mysql)) : mysql_error(mysql),
                        mysql_sqlstate(mysql), mysql_errno(mysql));
  }
  return connection;
}

}  // namespace fibloop::sql::detail
