// The yardsticks: each vendor's blocking API on one connection, with a statement that is prepared
// once and buffers that are bound once.
#pragma once

#include <functional>

#include <bench/data/database.hpp>

namespace bench {

/// Runs the statement, and returns the sum of its rows' ids and of their names' lengths.
using ReadItems = std::function<std::int64_t(int parameter)>;

/// `query` selects an id and a name, and stops just short of its one placeholder.
ReadItems blocking_postgres(const Database& database, const std::string& query);
ReadItems blocking_mariadb(const Database& database, const std::string& query);

}  // namespace bench
