// `make compare-data`: the SQL and Redis clients beside the vendors' own.

#include <unistd.h>

#include <bench/data/loads.hpp>
#include <fibbench/compare/machine.hpp>

int main(int argc, char** argv) {
  using namespace bench::data;
  // The servers inherit this. On two cores, most of a round trip would be the cost of waking one,
  // which says more about the machine than about the client.
  bench::pin(::getpid(), {bench::Machine::examine().cores.back()});
  const auto sql = [](const SqlLoad& load) { return std::bind_front(select_rows, load); };
  return bench::run_benchmarks(
      {argv + 1, argv + argc},
      {{"PostgreSQL: one row by key", sql({})},
       {"PostgreSQL: 1,000 rows", sql({.rows = 1000, .target = 0.9})},
       {"PostgreSQL: 16 in flight", sql({.depth = 16, .target = 2})},
       {"PostgreSQL: 16 in flight, in a transaction",
        sql({.borrow = Borrow::transaction, .depth = 16, .target = 2})},
       {"PostgreSQL: one row on the pool", sql({.borrow = Borrow::statement, .target = 1})},
       {"MariaDB: one row by key", sql({.kind = "mariadb"})},
       {"MariaDB: 1,000 rows", sql({.kind = "mariadb", .rows = 1000, .target = 0.9})},
       {"MariaDB: one row on the pool",
        sql({.kind = "mariadb", .borrow = Borrow::statement, .target = 0})},
       {"Redis: GET, 16 at a time", [] { return send_commands({.command = "GET", .depth = 16}); }},
       {"Redis: GET, 256 at a time",
        [] { return send_commands({.command = "GET", .depth = 256}); }},
       {"Redis: SET, 256 at a time",
        [] { return send_commands({.command = "SET", .depth = 256}); }},
       {"Redis: GET of 256 KiB, with TLS", [] {
          return send_commands({.kind = "rediss", .command = "GET", .value_size = 256 << 10});
        }}});
}
