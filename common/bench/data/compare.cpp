// Usage: compare_data [postgres] [mariadb] [redis]
// Measures fibloop::sql against the vendors' blocking APIs, and fibloop::redis against
// redis-benchmark. The contenders take turns, and every reply of ours is verified.

#include <algorithm>

#include <fmt/format.h>

#include <bench/data/blocking.hpp>
#include <bench/load/text_table.hpp>
#include <bench/load/turns.hpp>
#include <bench/load/verdict.hpp>
#include <fibloop/redis.hpp>
#include <fibloop/sql.hpp>

namespace {
using namespace fibloop;
using namespace std::chrono_literals;
using bench::Figure;
using bench::Preparing;
using bench::Seconds;
using bench::Unit;
using Timer = std::chrono::steady_clock;

constexpr int rounds = 7;
constexpr auto sample_time = 250ms;
constexpr bench::Target target = bench::at_least(0.95);
constexpr int item_count = 1000;
constexpr std::string_view item_name = "a name of middling length";

void verify(bool right) {
  if (!right) throw std::runtime_error("a reply was wrong");
}

/// Calls a second, after one call to warm up.
double rate_of(const std::function<void()>& call) {
  call();
  const auto start = Timer::now();
  int calls = 0;
  for (; Timer::now() - start < sample_time; ++calls) call();
  return calls / Seconds(Timer::now() - start).count();
}

/// Takes one sample of a rate.
using Contender = std::function<double()>;

struct Yardstick {
  std::string name;
  Contender measure;
};

struct Report {
  bench::TextTable rates{
      {"One connection", "Yardstick", "Its rate", "fibloop", "Without spinning"}};
  bench::TextTable overlaps{{"Twenty 200 ms queries at once", "Connected", "Connecting first",
                             "Longest gap of a 10 ms timer"}};
  std::vector<bench::Verdict> verdicts;
};

Contender in_a_fiber(const Contender& contender, bool spin) {
  return [contender, spin] {
    const Loop loop({.spin = spin});
    return await(spawn(contender));
  };
}

/// Adds a line for each yardstick. The verdict is against the first.
void compare(const std::string& scenario, const Contender& ours,
             const std::vector<Yardstick>& yardsticks, Report& report) {
  fmt::print(stderr, "Measuring {}\n", scenario);
  std::vector<Contender> contenders{in_a_fiber(ours, true), in_a_fiber(ours, false)};
  for (const Yardstick& yardstick : yardsticks) contenders.push_back(yardstick.measure);
  const auto rates =
      bench::take_turns(contenders, rounds, [](const Contender& measure) { return measure(); });
  const std::vector<double>& spinning = rates[0];
  const std::vector<double>& sleeping = rates[1];
  const std::span theirs = std::span(rates).subspan(2);

  for (std::size_t index = 0; index < yardsticks.size(); ++index) {
    report.rates.push_back({index == 0 ? scenario : "", yardsticks[index].name,
                            show(Figure(theirs[index]), Unit::rate),
                            show(bench::ratio_of(spinning, theirs[index]), Unit::ratio),
                            show(bench::ratio_of(sleeping, theirs[index]), Unit::ratio)});
  }
  report.verdicts.push_back({scenario, bench::ratio_of(spinning, theirs.front()), target});
}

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
                             bench::show(Seconds(longest_gap))});
}

void compare_sql(const std::string& kind, const bench::Database& database, Report& report) {
  const auto connect = kind == "postgres" ? bench::blocking_postgres : bench::blocking_mariadb;
  const std::string url = database.url() + "?sslmode=disable";
  create_items(url);
  for (const int rows : {1, item_count}) {
    const std::int64_t sum = rows * (rows + 1) / 2 + rows * std::ssize(item_name);
    const std::string query =
        fmt::format("SELECT id, name FROM items WHERE id {} ", rows == 1 ? "=" : "<=");
    const auto theirs = [&](Preparing preparing) {
      const bench::ReadItems read = connect(database, query, preparing);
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

double run_redis_benchmark(const bench::Database& database, const std::vector<std::string>& command,
                           int depth) {
  const int requests = std::min(depth * 5000, 400'000);
  bench::Launch launch{{"redis-benchmark", "-p", std::to_string(database.port()), "-a",
                        database.password(), "-c", "1", "-P", std::to_string(depth), "-n",
                        std::to_string(requests), "--csv"}};
  launch.command.insert(launch.command.end(), command.begin(), command.end());
  const std::string line = bench::Process(launch).wait_for_line('"' + command[0], 60s);
  return std::stod(line.substr(line.find("\",\"") + 3));
}

void compare_redis(const bench::Database& database, Report& report) {
  for (const int depth : {16, 256}) {
    for (const auto& command : {std::vector<std::string>{"SET", "key", "value"}, {"GET", "key"}}) {
      const auto ours = [&] {
        const redis::Client client(database.url());
        const std::vector<redis::Word> words(command.begin(), command.end());
        const std::string_view right = command[0] == "SET" ? "OK" : "value";
        std::vector<Promise<redis::Reply>> replies(depth);
        return depth * rate_of([&] {
                 for (auto& reply : replies) reply = client.command_with(words);
                 for (auto& reply : replies) verify(await(std::move(reply)).text() == right);
               });
      };
      const auto theirs = [&] { return run_redis_benchmark(database, command, depth); };
      compare(fmt::format("redis, {} {} at a time", command[0], depth), ours,
              {{"redis-benchmark", theirs}}, report);
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> all_kinds{"postgres", "mariadb", "redis"};
  const auto kinds = argc > 1 ? std::vector<std::string>(argv + 1, argv + argc) : all_kinds;
  for (const std::string& kind : kinds) {
    if (std::ranges::count(all_kinds, kind) == 0) {
      throw std::invalid_argument("usage: compare_data [postgres] [mariadb] [redis]");
    }
  }

  Report report;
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
