// A change to a user touches a database, a search index, a cache and a message queue. This does
// the four in sequence and then overlapped, and draws both timelines.

#include <cstdlib>

#include <fmt/format.h>

#include <fibloop/redis.hpp>
#include <fibloop/sql.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

struct User {
  int id;
  std::string name;
};

/// The commands are real. On loopback they would be too quick to draw, so each first sleeps for as
/// long as a trip to a distant server might take.
struct Stores {
  Promise<> update_database(User user) const {
    co_await sleep(40ms);
    co_await database.execute("UPDATE example_users SET name = ? WHERE id = ?", user.name, user.id);
  }

  Promise<> update_index(User user) const {
    co_await sleep(30ms);
    co_await redis.command("ZADD", "example:index", user.id, user.name);
  }

  Promise<> update_cache(User user) const {
    co_await sleep(10ms);
    co_await redis.command("SET", fmt::format("example:user:{}", user.id), user.name, "EX", 60);
  }

  Promise<> send_messages(User user) const {
    co_await sleep(20ms);
    std::vector<Promise<redis::Reply>> sent(15);  // They go out together, in one write.
    for (auto& message : sent) {
      message = redis.command("XADD", "example:queue", "*", "changed", user.id);
    }
    co_await all(std::move(sent));
  }

  sql::Session database;
  redis::Client redis;
};

/// Draws a bar for each piece of work when it ends, with a mark for every 2 ms.
class Timeline {
 public:
  explicit Timeline(const char* title) { fmt::print("{}\n", title); }
  ~Timeline() { fmt::print("  total     {} ms\n", elapsed()); }

  Promise<> draw(const char* name, const Promise<>& work) const {
    return work.then([this, name, from = elapsed() / 2] {
      fmt::print("  {:<10}{:{}}{:#<{}}\n", name, "", from, "", elapsed() / 2 - from);
    });
  }

 private:
  long elapsed() const { return (Loop::current().now() - start_) / 1ms; }

  TimePoint start_ = Loop::current().now();
};

Promise<> in_sequence(Stores stores, User user) {
  const Timeline timeline("in sequence");
  co_await timeline.draw("database", stores.update_database(user));
  co_await timeline.draw("index", stores.update_index(user));
  co_await timeline.draw("cache", stores.update_cache(user));
  co_await timeline.draw("queue", stores.send_messages(user));
}

// Only for steps that do not depend on each other: if the database refuses the change, the others
// have announced it already. Where that matters, await the database and overlap the other three.
Promise<> overlapped(Stores stores, User user) {
  const Timeline timeline("overlapped");
  co_await all(timeline.draw("database", stores.update_database(user)),
               timeline.draw("index", stores.update_index(user)),
               timeline.draw("cache", stores.update_cache(user)),
               timeline.draw("queue", stores.send_messages(user)));
}

void show_both(const char* sql_url, const char* redis_url) {
  // A session, because a temporary table belongs to the connection that made it.
  const Stores stores{await(sql::Pool(sql_url).session()), redis::Client(redis_url)};
  await(stores.database.execute("CREATE TEMPORARY TABLE example_users (id INT, name TEXT)"));
  await(stores.database.execute("INSERT INTO example_users VALUES (1, 'A. King')"));
  await(stores.redis.command("DEL", "example:index", "example:queue"));

  await(in_sequence(stores, {1, "A. Lovelace"}));
  await(overlapped(stores, {1, "Ada"}));

  const sql::Result users = await(stores.database.query("SELECT name FROM example_users"));
  fmt::print("the database has {}, the cache {}, and the queue {} messages\n",
             users.rows.at(0)["name"].as<std::string>(),
             await(stores.redis.command("GET", "example:user:1")).text(),
             await(stores.redis.command("XLEN", "example:queue")).integer());
}

int main() try {
  const char* const sql_url = std::getenv("SQL_URL");
  const char* const redis_url = std::getenv("REDIS_URL");
  if (sql_url == nullptr || redis_url == nullptr) {
    throw std::runtime_error("set SQL_URL and REDIS_URL, or run `make data-example-update_user`");
  }
  run([&] { show_both(sql_url, redis_url); });
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
