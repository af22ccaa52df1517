// The yardsticks: each vendor's blocking API on one connection. They read every value in place.
#pragma once

#include <functional>

#include <bench/data/database.hpp>

namespace bench {

enum class Preparing {
  once,       ///< The quickest way: later calls only send the parameter.
  each_time,  ///< The vendor's one-shot call, which has the server read the statement again.
};

/// Runs the statement, and returns the sum of its rows' ids and of their names' lengths.
using ReadItems = std::function<std::int64_t(int parameter)>;

/// `query` selects an id and a name, and stops just short of its one placeholder.
ReadItems blocking_postgres(const Database& database, const std::string& query,
                            Preparing preparing);
ReadItems blocking_mariadb(const Database& database, const std::string& query, Preparing preparing);

}  // namespace bench
