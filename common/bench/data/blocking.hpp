// The yardsticks: each vendor's blocking API on one connection. They read every value in place.
#pragma once

#include <databases/database.hpp>

namespace bench {

enum class Preparing {
  once,       ///< The quickest way: later calls only send the parameter.
  each_time,  ///< The vendor's one-shot call, which has the server read the statement again.
};

class BlockingClient {
 public:
  virtual ~BlockingClient() = default;

  /// Runs the query, and returns the sum of its rows' ids and of their names' lengths.
  virtual std::int64_t read(int parameter) = 0;
};

/// `kind` is "postgres" or "mariadb". `query` selects an id and a name, and stops just short of its
/// one placeholder.
std::unique_ptr<BlockingClient> connect_blocking(const std::string& kind, const Database& database,
                                                 const std::string& query, Preparing preparing);

}  // namespace bench
