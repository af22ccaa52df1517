// Opens connections to MariaDB and MySQL, and ends one from outside. All of it blocks, and may run
// on several threads at once.
#pragma once

#include <mysql.h>

#include <fibloop/sql/detail/driver.hpp>

namespace fibloop::sql::detail {

using MyConnection = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

/// What the server says about a new connection.
struct MariadbIdentity {
  ServerUrl::Host server;
  unsigned long id = 0;
  /// Where the server sees it coming from, in hexadecimal. A server that has been restarted gives
  /// out the same ids again, so the id alone could be a stranger's.
  std::string origin;
  std::string system_zone;  ///< What its time zone SYSTEM stands for.
  /// The script that puts back what its login has set, after mysql_reset_connection.
  std::string after_reset;
};

class MariadbLogin {
 public:
  /// Throws std::invalid_argument for an option that it does not know.
  MariadbLogin(const ServerUrl& url, Delay limit);

  /// Tries each of the URL's hosts in turn. Throws ConnectFailed.
  std::pair<MyConnection, MariadbIdentity> connect() const;
  /// Returns once the server has ended that connection, or after the limit. `socket` is our end of
  /// it.
  void kill(const MariadbIdentity& victim, int socket) const;

 private:
  MyConnection connect_to(const ServerUrl::Host& host, unsigned seconds) const;

  ServerUrl url_;
  Delay limit_;
  std::vector<std::string> host_names_;
  std::string tls_mode_;
  std::string authority_;
};

}  // namespace fibloop::sql::detail
