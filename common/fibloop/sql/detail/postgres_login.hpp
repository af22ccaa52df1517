// Opens connections to PostgreSQL, with libpq's blocking call.
#pragma once

#include <libpq-fe.h>

#include <fibloop/sql/detail/driver.hpp>

namespace fibloop::sql::detail {

using PgConnection = std::unique_ptr<PGconn, decltype(&PQfinish)>;

class PostgresLogin {
 public:
  /// Throws std::invalid_argument for an option that libpq does not know.
  PostgresLogin(const ServerUrl& url, Delay limit);

  /// It blocks, and may run on several threads at once. Throws ConnectFailed.
  PgConnection connect() const;

 private:
  ServerUrl url_;
  Delay limit_;
  std::map<std::string, std::string> settings_;
};

}  // namespace fibloop::sql::detail
