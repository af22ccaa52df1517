// A real PostgreSQL, MariaDB or Redis server for a test, an example or a benchmark. It listens on
// loopback, keeps its data in a temporary folder, and does not outlive its owner.
#pragma once

#include <memory>

#include <fibbench/driver/process.hpp>

namespace bench {

class Database {
 public:
  /// `kind` is "postgres", "mariadb", "redis" or "rediss" (with TLS). Null if not installed.
  static std::unique_ptr<Database> start(const std::string& kind);

  /// A PgBouncer in transaction mode, with three connections to that server. Null if not installed.
  static std::unique_ptr<Database> start_pgbouncer(const Database& postgres);

  explicit Database(std::string kind);
  ~Database();

  /// Ends it as a crash would. Its port stays reserved, and refuses connections.
  void kill();
  /// Starts it again with the same port and files. False if it is not installed.
  bool restart();

  /// Its address for a client, with the password.
  std::string url(const std::string& host = "127.0.0.1") const;
  /// A URL that goes through the Unix socket of PostgreSQL, PgBouncer or MariaDB.
  std::string socket_url() const;
  /// The Unix socket of Redis or MariaDB, or the folder that holds PostgreSQL's.
  std::string socket_path() const;
  std::uint16_t port() const { return reservation_.local_address().port(); }
  const std::string& password() const { return password_; }
  /// For TLS to the server by the name localhost.
  std::string certificate() const { return folder_ + "/server.crt"; }
  const Process& process() const { return *process_; }

 private:
  std::string kind_;
  std::string password_;
  std::uint16_t upstream_port_ = 0;  // For PgBouncer.
  fibloop::os::Socket reservation_;
  std::string folder_;
  std::unique_ptr<Process> process_;
};

}  // namespace bench
