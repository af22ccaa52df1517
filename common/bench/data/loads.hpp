// The jobs of `make compare-data`. Each has one connection to a throwaway server of its own.
#pragma once

#include <memory>
#include <stdexcept>

#include <bench/harness.hpp>
#include <databases/database.hpp>

namespace bench::data {

inline constexpr double target = 0.95;

enum class Borrow { statement, transaction, session };

struct SqlLoad {
  std::string kind = "postgres";  ///< Or "mariadb".
  Borrow borrow = Borrow::session;
  int rows = 1;
  int depth = 1;  ///< Statements that are started before any result is waited for.
  double target = data::target;
};

Match select_rows(const SqlLoad& load);

struct RedisLoad {
  std::string kind = "redis";  ///< Or "rediss", with TLS.
  std::string command;         ///< "GET" or "SET"
  std::size_t value_size = 5;
  int depth = 1;  ///< Commands that are sent before any reply is waited for.
};

Match send_commands(const RedisLoad& load);

inline std::shared_ptr<const Database> start_database(const std::string& kind) {
  std::shared_ptr<const Database> database = Database::start(kind);
  if (!database) throw std::runtime_error(kind + " is not installed; run `make deps-all`");
  return database;
}

}  // namespace bench::data
