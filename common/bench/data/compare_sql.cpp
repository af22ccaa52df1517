// fibloop::sql beside the vendors' blocking APIs.

#include <algorithm>

#include <fmt/format.h>

#include <bench/data/blocking.hpp>
#include <bench/data/comparison.hpp>
#include <fibloop/async.hpp>
#include <fibloop/sql.hpp>

namespace bench::data {
using namespace fibloop;
using namespace std::chrono_literals;

namespace {

constexpr int item_count = 1000;
constexpr std::string_view item_name = "a name of middling length";

void create_items(const std::string& url) {
  const Loop loop;
  const sql::Transaction transaction = await(sql::Pool(url).begin());
  await(sql::Pool(url).execute("CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(60))"));
  for (int id = 1; id <= item_count; ++id) {
    await(transaction.execute("INSERT INTO items VALUES (?, ?)", id, item_name));
  }
  await(transaction.commit());
}

std::int64_t read_items(const sql::Pool& pool, const std::string& text, int last) {
  std::int64_t sum = 0;
  const sql::Result result = await(pool.query(text, last));
  for (const sql::Row& row : result.rows) {
    sum += row[0].as<int>() + std::ssize(std::get<std::string>(row[1].data()));
  }
  return sum;
}

/// Twenty queries of 200 ms on a pool of twenty, beside a 10 ms timer.
void measure_overlap(const std::string& kind, const std::string& url, Report& report) {
  const char* const nap = kind == "postgres" ? "SELECT pg_sleep(0.2)" : "SELECT SLEEP(0.2)";
  Loop loop;
  const sql::Pool pool(url, {.connections = 20});
  Duration longest_gap{};
  const Handle timer = loop.every(10ms, [&, last = loop.now()]() mutable {
    longest_gap = std::max(longest_gap, loop.now() - std::exchange(last, loop.now()));
  });
  const auto round = [&] {
    const TimePoint start = loop.now();
    std::vector<Promise<sql::Result>> naps(20);
    std::ranges::generate(naps, [&] { return pool.query(nap); });
    await(all(std::move(naps)));
    return Seconds(loop.now() - start).count();
  };
  const double first = round();
  std::vector<double> later(rounds);
  std::ranges::generate(later, round);
  report.overlaps.push_back({kind, show(Figure(later), Unit::seconds), show(first, Unit::seconds),
                             show(Seconds(longest_gap))});
}

}  // namespace

void compare_sql(const std::string& kind, const Database& database, Report& report) {
  const auto connect = kind == "postgres" ? blocking_postgres : blocking_mariadb;
  const std::string url = database.url() + "?sslmode=disable";
  create_items(url);
  for (const int rows : {1, item_count}) {
    const std::int64_t sum = rows * (rows + 1) / 2 + rows * std::ssize(item_name);
    const std::string query =
        fmt::format("SELECT id, name FROM items WHERE id {} ", rows == 1 ? "=" : "<=");
    const auto theirs = [&](Preparing preparing) {
      const ReadItems read = connect(database, query, preparing);
      return rate_of([&] { verify(read(rows) == sum); });
    };
    const auto ours = [&, text = query + '?'] {
      const sql::Pool pool(url, {.connections = 1});
      return rate_of([&] { verify(read_items(pool, text, rows) == sum); });
    };
    compare(fmt::format("{}, {} row{}", kind, rows, rows == 1 ? "" : "s"), ours,
            {{"prepared once", [&] { return theirs(Preparing::once); }},
             {"one-shot call", [&] { return theirs(Preparing::each_time); }}},
            report);
  }
  measure_overlap(kind, url, report);
}

}  // namespace bench::data
