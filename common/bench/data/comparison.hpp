// How compare_data measures one scenario: the contenders take turns, and we are judged against the
// first yardstick.
#pragma once

#include <functional>

#include <databases/database.hpp>
#include <fibbench/load/text_table.hpp>
#include <fibbench/load/verdict.hpp>

namespace bench::data {

inline constexpr int rounds = 7;

/// Throws if a reply was not right.
void verify(bool right);

/// Calls a second, after one call to warm up.
double rate_of(const std::function<void()>& call);

/// Takes one sample of a rate.
using Contender = std::function<double()>;

struct Yardstick {
  std::string name;
  Contender measure;
};

struct Report {
  TextTable rates{{"One connection", "Yardstick", "Its rate", "fibloop", "Without spinning"}};
  TextTable overlaps{{"Twenty 200 ms queries at once", "Connected", "Connecting first",
                      "Longest gap of a 10 ms timer"}};
  std::vector<Verdict> verdicts;
};

/// Adds a line for each yardstick. `ours` runs in a fiber, on a loop of its own.
void compare(const std::string& scenario, const Contender& ours,
             const std::vector<Yardstick>& yardsticks, Report& report);

/// `kind` is "postgres" or "mariadb".
void compare_sql(const std::string& kind, const Database& database, Report& report);
void compare_redis(const Database& database, Report& report);

}  // namespace bench::data
