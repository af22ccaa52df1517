// fibloop::sql beside the vendors' blocking APIs.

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
std::int64_t read_items(const sql::Pool& pool, const std::string& text, int parameter) {
  std::int64_t sum = 0;
  const sql::Result result = await(pool.query(text, parameter));
  for (const sql::Row& row : result.rows) {
    sum += row[0].as<int>() + std::ssize(row[1].as<std::string_view>());
  }
  return sum;
}

}  // namespace

Match select_rows(const std::string& kind, int rows) {
  const auto database = start_database(kind);
  const std::string url = database->url() + "?sslmode=disable";
  create_items(url);
  const std::string query =
      fmt::format("SELECT id, name FROM items WHERE id {} ", rows == 1 ? "=" : "<=");
  const std::int64_t right_sum = rows * (rows + 1) / 2 + rows * std::ssize(item_name);

  const auto ours = [=, text = query + '?'](Seconds length) {
    const sql::Pool pool(url, {.connections = 1});
    return rate_of(length, [&] { verify(read_items(pool, text, rows) == right_sum); });
  };
  const auto theirs = [=](Preparing preparing, Seconds length) {
    const auto client = connect_blocking(kind, *database, query, preparing);
    return rate_of(length, [&] { verify(client->read(rows) == right_sum); });
  };
  return {on_a_loop(ours),
          {{"prepared once", std::bind_front(theirs, Preparing::once), target},
           {"one-shot call", std::bind_front(theirs, Preparing::each_time)}}};
}

}  // namespace bench::data
