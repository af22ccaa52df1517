// A guestbook with a loop on every core. Notes are stored in PostgreSQL and cached in Redis. A new
// one is published through Redis, so it reaches every browser, whichever loop that is connected to.
// Usage: example_service [ADDRESS [FOLDER]]

#include <csignal>
#include <cstdlib>

#include <fmt/format.h>

#include <fibloop/fibloop.hpp>
#include <fibloop/http.hpp>
#include <fibloop/redis.hpp>
#include <fibloop/sql.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

constexpr const char* channel = "example:notes";

http::Response json(std::string text, int status = 200) {
  return {
      .status = status, .headers = {{"Content-Type", "application/json"}}, .body = std::move(text)};
}

// The database writes the JSON, so that no text can break out of its string.
const std::string as_json = "json_build_object('id', id, 'text', text)";

Promise<http::Response> list_notes(sql::Pool database) {
  const sql::Result found = co_await database.query(
      "SELECT coalesce(json_agg(" + as_json + "), '[]')" +
      "  FROM (SELECT * FROM example_notes ORDER BY id DESC LIMIT 100) AS newest");
  co_return json(found.rows[0][0].as<std::string>());
}

// Redis only speeds things up, so a request goes on without it. If the command fails, this logs
// the error and gives nil.
Promise<redis::Reply> optionally(Promise<redis::Reply> command) {
  return command.catch_error<redis::Error>([](const redis::Error& error) {
    fmt::print(stderr, "going on without Redis: {}\n", error.what());
    return redis::Reply();
  });
}

// A note never changes, so the cache cannot be out of date.
Promise<http::Response> get_note(sql::Pool database, redis::Client redis, std::int64_t id) {
  const std::string key = fmt::format("example:note:{}", id);
  const redis::Reply cached = co_await optionally(redis.command("GET", key));
  if (!cached.is_nil()) co_return json(cached.text());

  const sql::Result found =
      co_await database.query("SELECT " + as_json + " FROM example_notes WHERE id = ?", id);
  if (found.rows.empty()) throw http::Refusal(404, "no such note");
  const auto note = found.rows[0][0].as<std::string>();
  co_await optionally(redis.command("SET", key, note, "EX", 60));
  co_return json(note);
}

// A client that never got our answer will try again. With the same `token`, it adds no second note.
Promise<http::Response> add_note(sql::Pool database, redis::Client redis, http::Form form) {
  std::string note;
  try {
    const sql::Result added = co_await database.query(
        "INSERT INTO example_notes (text, token) VALUES (?, md5(?))"
        "  ON CONFLICT (token) DO UPDATE SET token = excluded.token RETURNING " +
            as_json,
        form.required("text"), form.get("token"));
    note = added.rows[0][0].as<std::string>();
  } catch (const sql::Error& error) {
    if (error.constraint == "length") throw http::Refusal(400, "a note has 1 to 500 characters");
    if (error.sqlstate == "22021") throw http::Refusal(400, "a note must be UTF-8");
    throw;  // The client gets a bare 500, and the log gets the cause.
  }
  co_await optionally(redis.command("PUBLISH", channel, note));
  co_return json(note, 201);
}

Promise<> relay(redis::Subscription news, http::EventStream browsers) {
  while (true) {
    try {
      const redis::Message message = co_await news.receive();
      browsers.send({.data = message.payload, .type = "note"});
    } catch (const redis::MessagesMissed&) {
      browsers.send({.data = "list the notes again", .type = "missed"});
    }
  }
}

std::string setting(const char* name) {
  if (const char* const value = std::getenv(name)) return value;
  throw std::runtime_error(fmt::format("set {}, or run `make data-example-service`", name));
}

// Every loop runs this, and so has a pool, a Redis client and a server of its own.
void serve(const char* address, const char* folder) {
  const sql::Pool database(setting("SQL_URL"));
  const redis::Client redis(setting("REDIS_URL"));
  const redis::Subscription news = await(redis.subscribe(channel));
  const http::EventStream browsers;

  http::Router routes;
  routes.get("/notes", [=](http::Request&) { return list_notes(database); });
  routes.get("/notes/{id}", [=](http::Request& request) {
    return get_note(database, redis, http::to_integer(request.parameter("id")));
  });
  routes.post("/notes", [=](http::Request& request) {
    return add_note(database, redis, http::Form(request));
  });
  routes.get("/live", [=](http::Request&) {
    return browsers.subscribe({{.data = std::to_string(loop_index()), .type = "loop"}});
  });
  routes.get("/{path...}", http::StaticFiles(folder));

  http::Server server(routes);
  const Promise<> stopped = race(signalled(SIGINT), signalled(SIGTERM), relay(news, browsers));
  const os::Address listening = server.listen(address);
  fmt::print("loop {} listening on {}\n", loop_index(), listening.to_string());
  std::fflush(stdout);

  await(stopped);
  await(timeout(server.shutdown(), 10s));
  await(database.close());
}

void create_table() {
  await(sql::Pool(setting("SQL_URL")).execute_script(R"(
      CREATE TABLE IF NOT EXISTS example_notes (
        id BIGSERIAL PRIMARY KEY, text TEXT CONSTRAINT length CHECK (length(text) BETWEEN 1 AND 500));
      ALTER TABLE example_notes ADD IF NOT EXISTS token TEXT UNIQUE)"));
}

int main(int argc, char** argv) try {
  const char* const address = argc > 1 ? argv[1] : "8080";
  const char* const folder = argc > 2 ? argv[2] : "docs/examples/data/public";
  run(create_table);
  run_on_every_core([=] { serve(address, folder); });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
