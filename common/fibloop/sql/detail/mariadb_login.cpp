#include <fibloop/sql/detail/mariadb_login.hpp>

#include <poll.h>
#include <sys/un.h>

#include <array>
#include <thread>

namespace fibloop::sql::detail {
namespace {

/// The values of a query's first row. They are empty if they are NULL, or if there is no row.
template <std::size_t Count>
std::array<std::string, Count> first_row(MYSQL* connection, const std::string& query) {
  std::array<std::string, Count> values;
  if (mysql_query(connection, query.c_str()) != 0) return values;
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> rows(
      mysql_store_result(connection), mysql_free_result);
  const char* const* const row = rows ? mysql_fetch_row(rows.get()) : nullptr;
  for (std::size_t column = 0; row != nullptr && column < Count; ++column) {
    if (row[column] != nullptr) values[column] = row[column];
  }
  return values;
}

std::string origin_query(const std::string& id) {
  return "SELECT HEX(host) FROM information_schema.processlist WHERE id = " + id;
}

MariadbIdentity identify(MYSQL* connection, const ServerUrl::Host& server) {
  const std::string role =
      mariadb_connection(connection) != 0
          ? "IFNULL(CONCAT('`', REPLACE(CURRENT_ROLE(), '`', '``'), '`'), 'NONE')"
          : "NULL";
  const auto row =
      first_row<2>(connection, "SELECT (" + origin_query("CONNECTION_ID()") + "), " + role);
  return {.server = server, .id = mysql_thread_id(connection), .origin = row[0], .role = row[1]};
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
    return first_row<1>(killer.get(), origin_query(id))[0] == victim.origin;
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
  if (mysql_real_connect(mysql, local ? "localhost" : host.name.c_str(), url_.user.c_str(),
                         url_.password.c_str(), database(), host.port,
                         local ? host.name.c_str() : nullptr, CLIENT_FOUND_ROWS) == nullptr) {
    const bool advise = verifies_by_default(url_, host_names_);
    throw ConnectFailed(advise ? with_tls_advice(mysql_error(mysql)) : mysql_error(mysql),
                        mysql_sqlstate(mysql), mysql_errno(mysql));
  }
  return connection;
}

}  // namespace fibloop::sql::detail
