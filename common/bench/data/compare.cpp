// Usage: compare_data [postgres] [mariadb] [redis]
// Measures fibloop::sql against the vendors' blocking APIs, and fibloop::redis against
// redis-benchmark. The contenders take turns, and every reply of ours is verified.

#include <algorithm>

#include <fmt/format.h>

#include <bench/data/comparison.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> all_kinds{"postgres", "mariadb", "redis"};
  const auto kinds = argc > 1 ? std::vector<std::string>(argv + 1, argv + argc) : all_kinds;
  for (const std::string& kind : kinds) {
    if (std::ranges::count(all_kinds, kind) == 0) {
      throw std::invalid_argument("usage: compare_data [postgres] [mariadb] [redis]");
    }
  }

  bench::data::Report report;
  for (const std::string& kind : kinds) {
    const auto database = bench::Database::start(kind);
    if (!database) {
      fmt::print("{} is not installed: run `make deps-all`\n", kind);
    } else if (kind == "redis") {
      compare_redis(*database, report);
    } else {
      compare_sql(kind, *database, report);
    }
  }
  if (report.rates.size() > 1) fmt::print("\n{}", bench::tabulate(report.rates, "<<<"));
  if (report.overlaps.size() > 1) fmt::print("\n{}", bench::tabulate(report.overlaps));
  fmt::print("{}", bench::verdicts_text(report.verdicts));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
