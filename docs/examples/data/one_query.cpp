// One UPDATE as a chain, in a coroutine and in a fiber. With --narrate, the loop tells what it does
// for the first.

#include <cstdlib>

#include <fmt/format.h>

#include <fibloop/sql.hpp>

using namespace fibloop;

const std::string rename_user = "UPDATE example_users SET name = ? WHERE id = ?";

Promise<> as_a_chain(const sql::Pool& pool) {
  return pool.execute(rename_user, "Ada", 1).then([](std::uint64_t rows) {
    fmt::print("chain: {} row\n", rows);
  });
}

Promise<> in_a_coroutine(sql::Pool pool) {
  const std::uint64_t rows = co_await pool.execute(rename_user, "O'Hara", 1);
  fmt::print("coroutine: {} row\n", rows);
}

void in_a_fiber(const sql::Pool& pool) {
  const std::uint64_t rows = await(pool.execute(rename_user, "Nobody", 2));
  fmt::print("fiber: {} rows\n", rows);
}

void show_all_three(const char* url, bool narrate) {
  // The hook is there from the start, so that it knows the connection's watcher by name.
  static bool narrating = false;
  trace::set_hook([](const trace::Event& event) {
    if (narrating) fmt::print("  {}\n", describe(event));
  });

  const sql::Pool pool(url);
  await(pool.execute_script(R"(
      DROP TABLE IF EXISTS example_users;
      CREATE TABLE example_users (id INT PRIMARY KEY, name TEXT);
      INSERT INTO example_users VALUES (1, 'A. King'))"));

  narrating = narrate;
  await(as_a_chain(pool));
  narrating = false;

  await(in_a_coroutine(pool));
  in_a_fiber(pool);
}

int main(int argc, char** argv) try {
  const char* const url = std::getenv("SQL_URL");
  if (url == nullptr) throw std::runtime_error("set SQL_URL, or run `make data-example-one_query`");
  const bool narrate = argc > 1 && std::string_view(argv[1]) == "--narrate";
  run([&] { show_all_three(url, narrate); });
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
