// fibloop::sql beside the vendors' blocking APIs, and its pool beside asyncpg's.

#include <fibloop/sql.hpp>

#include <fmt/format.h>

#include <bench/data/blocking.hpp>
#include <bench/data/loads.hpp>
#include <fibloop/async.hpp>

namespace bench::data {
namespace {

using namespace fibloop;

constexpr std::string_view item_name = "a name of middling length";

void create_items(const std::string& url) {
  const Loop loop;
  const sql::Pool pool(url);
  await(pool.execute("CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(60))"));
  const sql::Transaction transaction = await(pool.begin());
  for (int id = 1; id <= 1000; ++id) {
    await(transaction.execute("INSERT INTO items VALUES (?, ?)", id, item_name));
  }
  await(transaction.commit());
}

/// As BlockingClient::read.
std::int64_t sum_of(const sql::Result& result) {
  std::int64_t sum = 0;
  for (const sql::Row& row : result.rows) {
    sum += row[0].as<int>() + std::ssize(row[1].as<std::string_view>());
  }
  return sum;
}

std::int64_t right_sum(int rows) { return rows * (rows + 1) / 2 + rows * std::ssize(item_name); }

double rate_on(const sql::Queries& queries, const sql::Statement& statement, const SqlLoad& load,
               Seconds length) {
  std::vector<Promise<sql::Result>> results(load.depth);
  const auto batch = [&] {
    for (auto& result : results) result = queries.query(statement, load.rows);
    for (auto& result : results) verify(sum_of(await(std::move(result))) == right_sum(load.rows));
  };
  return load.depth * rate_of(length, batch);
}

double rate_in_fibloop(const std::string& url, const std::string& text, const SqlLoad& load,
                       Seconds length) {
  const sql::Pool pool(url);
  if (load.borrow == Borrow::statement) return rate_on(pool, text, load, length);
  const sql::Statement statement = sql::prepared(text);
  if (load.borrow == Borrow::session)
    return rate_on(await(pool.session()), statement, load, length);
  return rate_on(await(pool.begin()), statement, load, length);
}

}  // namespace

Match select_rows(const SqlLoad& load) {
  const auto database = start_database(load.kind);
  const std::string url = database->url() + "?sslmode=disable";
  create_items(url);
  const std::string query =
      fmt::format("SELECT id, name FROM items WHERE id {} ", load.rows == 1 ? "=" : "<=");

  const Measure ours = on_a_loop(std::bind_front(rate_in_fibloop, url, query + '?', load));
  const auto prepared = [=](Seconds length) {
    const auto client = connect_blocking(load.kind, *database, query);
    return rate_of(length, [&] { verify(client->read(load.rows) == right_sum(load.rows)); });
  };
  if (load.borrow != Borrow::statement || load.kind != "postgres") {
    return {ours, {{"prepared call", prepared, load.target}}};
  }
  const Measure asyncpg =
      self_timed({"/usr/bin/python3", BENCH_SOURCE_DIR "/asyncpg_peer.py", url});
  return {ours, {{"asyncpg's pool", asyncpg, load.target}, {"prepared call", prepared}}};
}

}  // namespace bench::data
