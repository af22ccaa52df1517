// The yardsticks: each vendor's blocking API on one connection, with a statement that is prepared
// once. They read every value in place.
#pragma once

#include <databases/database.hpp>

namespace bench {

class BlockingClient {
 public:
  virtual ~BlockingClient() = default;

  /// Runs the query, and returns the sum of its rows' ids and of their names' lengths.
  virtual std::int64_t read(int parameter) = 0;
};

/// `kind` is "postgres" or "mariadb". `query` selects an id and a name, and stops just short of its
/// one placeholder.
std::unique_ptr<BlockingClient> connect_blocking(const std::string& kind, const Database& database,
                                                 const std::string& query);

}  // namespace bench
