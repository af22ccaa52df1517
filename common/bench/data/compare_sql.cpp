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

/// What one call of a scenario does.
struct Scenario {
  std::string name;
  int rows = 1;
  Route route = Route::tcp;
  bool in_savepoint = false;  ///< Of a serializable transaction, which is begun and committed.

  std::string query() const {
    return fmt::format("SELECT id, name FROM items WHERE id {} ", rows == 1 ? "=" : "<=");
  }
  std::int64_t right_sum() const { return rows * (rows + 1) / 2 + rows * std::ssize(item_name); }
};

std::int64_t read_items(const sql::Queries& on, const std::string& text, int last) {
  std::int64_t sum = 0;
  const sql::Result result = await(on.query(text, last));
  for (const sql::Row& row : result.rows) {
    sum += row[0].as<int>() + std::ssize(row[1].as<std::string_view>());
  }
  return sum;
}

double our_rate(const Scenario& scenario, const std::string& url) {
  const sql::Pool pool(url, {.connections = 1});
  const auto read = [&, text = scenario.query() + '?'](const sql::Queries& on) {
    verify(read_items(on, text, scenario.rows) == scenario.right_sum());
  };
  if (!scenario.in_savepoint) return rate_of([&] { read(pool); });
  return rate_of([&] {
    const sql::Transaction transaction = await(pool.begin(sql::Isolation::serializable));
    const sql::Transaction savepoint = await(transaction.savepoint());
    read(savepoint);
    await(savepoint.commit());
    await(transaction.commit());
  });
}

double their_rate(const Scenario& scenario, BlockingClient& client) {
  const auto read = [&] { verify(client.read(scenario.rows) == scenario.right_sum()); };
  if (!scenario.in_savepoint) return rate_of(read);
  return rate_of([&] {
    client.begin_serializable();
    client.command("SAVEPOINT attempt");
    read();
    client.command("RELEASE SAVEPOINT attempt");
    client.command("COMMIT");
  });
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
  const std::string url = database.url() + "?sslmode=disable";
  create_items(url);
  for (const Scenario& scenario :
       {Scenario{.name = "1 row"}, Scenario{.name = "1000 rows", .rows = item_count},
        Scenario{.name = "1 row, Unix socket", .route = Route::unix_socket},
        Scenario{.name = "1 row in a savepoint", .in_savepoint = true}}) {
    const bool tcp = scenario.route == Route::tcp;
    const auto ours = [&] { return our_rate(scenario, tcp ? url : database.socket_url()); };
    const auto theirs = [&](Preparing preparing) {
      const BlockingSetup setup{scenario.query(), preparing, scenario.route};
      return their_rate(scenario, *connect_blocking(kind, database, setup));
    };
    std::vector<Yardstick> yardsticks{{"prepared once", [&] { return theirs(Preparing::once); }}};
    if (tcp && !scenario.in_savepoint) {
      yardsticks.push_back({"one-shot call", [&] { return theirs(Preparing::each_time); }});
    }
    compare(kind + ", " + scenario.name, ours, yardsticks, report);
  }
  measure_overlap(kind, url, report);
}

}  // namespace bench::data
