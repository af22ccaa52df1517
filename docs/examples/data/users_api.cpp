// An HTTP handler that queries a pool: PUT /users/ID stores the body as a name, and GET reads it.
// If a client goes away, its handler is cancelled, and its statement with it.

#include <charconv>
#include <csignal>
#include <cstdlib>

#include <fmt/format.h>

#include <fibloop/http/server.hpp>
#include <fibloop/sql.hpp>
#include <fibloop/work/thread_pool.hpp>

using namespace fibloop;

int user_id(std::string_view path) {
  constexpr std::string_view prefix = "/users/";
  if (path.starts_with(prefix)) {
    int id = 0;
    const auto [end, error] = std::from_chars(path.begin() + prefix.size(), path.end(), id);
    if (error == std::errc{} && end == path.end()) return id;
  }
  throw http::Refusal(404, "try /users/1");
}

Promise<http::Response> get_user(sql::Pool pool, int id) {
  const sql::Result found = co_await pool.query("SELECT name FROM example_names WHERE id = ?", id);
  if (found.rows.empty()) throw http::Refusal(404, "no such user");
  co_return http::Response{.body = found.rows[0]["name"].as<std::string>() + '\n'};
}

Promise<http::Response> put_user(sql::Pool pool, int id, std::string name) {
  if (name.find('\0') != std::string::npos) throw http::Refusal(400, "a name must be text");
  const std::uint64_t changed =
      co_await pool.execute("UPDATE example_names SET name = ? WHERE id = ?", name, id);
  if (changed == 0) co_await pool.execute("INSERT INTO example_names VALUES (?, ?)", id, name);
  co_return http::Response{.status = changed == 0 ? 201 : 204};
}

Promise<http::Response> handle(sql::Pool pool, http::Request& request) {
  const int id = user_id(request.path);
  try {
    if (request.method == "GET") co_return co_await get_user(pool, id);
    if (request.method == "PUT") co_return co_await put_user(pool, id, request.body);
  } catch (const QueueFull&) {
    throw http::Refusal(503, "the database is busy");
  } catch (const sql::ConnectFailed&) {
    throw http::Refusal(503, "the database is down");
  } catch (const sql::Error& error) {
    if (error.sqlstate.starts_with("22")) throw http::Refusal(400, "a name is up to 80 characters");
    if (error.sqlstate.starts_with("23")) throw http::Refusal(409, "someone else was quicker");
    throw;  // The client gets a bare 500, and the log gets the cause.
  }
  throw http::Refusal(501, "use GET or PUT");
}

void serve(const char* url, const char* port) {
  const sql::Pool pool(url);
  await(pool.execute(
      "CREATE TABLE IF NOT EXISTS example_names (id INT PRIMARY KEY, name VARCHAR(80))"));

  http::Server server([&](http::Request& request) { return handle(pool, request); });
  const Promise<> stopped = race(signalled(SIGINT), signalled(SIGTERM));
  fmt::print("listening on {}\n", server.listen(port).to_string());
  std::fflush(stdout);
  await(stopped);
}

int main(int argc, char** argv) try {
  const char* const url = std::getenv("SQL_URL");
  if (url == nullptr) throw std::runtime_error("set SQL_URL, or run `make data-example-users_api`");
  run([&] { serve(url, argc > 1 ? argv[1] : "8080"); });
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
