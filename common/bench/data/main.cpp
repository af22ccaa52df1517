// `make compare-data`: the SQL and Redis clients beside the vendors' own.

#include <unistd.h>

#include <bench/data/loads.hpp>
#include <fibbench/compare/machine.hpp>

int main(int argc, char** argv) {
  using namespace bench::data;
  // The servers inherit this. On two cores, most of a round trip would be the cost of waking one,
  // which says more about the machine than about the client.
  bench::pin(::getpid(), {bench::Machine::examine().cores.back()});
  return bench::run_benchmarks(
      {argv + 1, argv + argc},
      {{"PostgreSQL: one row by key", [] { return select_rows("postgres", 1); }},
       {"PostgreSQL: 1,000 rows", [] { return select_rows("postgres", 1000); }},
       {"MariaDB: one row by key", [] { return select_rows("mariadb", 1); }},
       {"MariaDB: 1,000 rows", [] { return select_rows("mariadb", 1000); }},
       {"Redis: GET, 16 at a time", [] { return send_commands({.command = "GET", .depth = 16}); }},
       {"Redis: GET, 256 at a time",
        [] { return send_commands({.command = "GET", .depth = 256}); }},
       {"Redis: SET, 256 at a time",
        [] { return send_commands({.command = "SET", .depth = 256}); }},
       {"Redis: GET of 256 KiB, with TLS", [] {
          return send_commands({.kind = "rediss", .command = "GET", .value_size = 256 << 10});
        }}});
}
