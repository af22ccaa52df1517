// What the tests of both drivers share: a server, a loop, a pool and an empty table.
#pragma once

#include <gmock/gmock.h>

#include <databases/database.hpp>
#include <fibloop/sql.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace sql_test {
using namespace fibloop;
using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

inline bench::Database* server = nullptr;
inline bool postgres = false;

/// For where the two dialects differ.
inline std::string either(const char* for_postgres, const char* for_mariadb) {
  return postgres ? for_postgres : for_mariadb;
}

/// With no options, as a newcomer would write it. Both servers offer TLS, so it is used.
inline std::string url() { return server->url(); }

/// For an account that may change the server's settings, and make roles and databases.
inline std::string admin_url() {
  std::string text = url();
  return postgres ? text : text.replace(text.find("fibloop"), 7, "admin");
}

template <typename T = int>
T one(Promise<sql::Result> result) {
  return await(std::move(result)).rows.at(0)[0].as<T>();
}

/// The exception that the promise must reject with.
template <typename Error, typename T>
Error error_of(Promise<T> promise) {
  try {
    await(std::move(promise));
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("it did not fail");
}

/// Returns `label` after a pause on the server.
inline Promise<sql::Result> nap(const sql::Queries& on, double seconds, int label = 0) {
  return on.query(either("SELECT ?::int, pg_sleep(?) /* nap */", "SELECT ?, SLEEP(?) /* nap */"),
                  label, seconds);
}

inline Promise<std::uint64_t> add_user(const sql::Queries& on, int id) {
  return on.execute("INSERT INTO users VALUES (?, 'a')", id);
}

inline int session_of(const sql::Queries& on) {
  return one(on.query(either("SELECT pg_backend_pid()", "SELECT CONNECTION_ID()")));
}

/// What comes back after `value` has been stored in a column of that type.
inline sql::Value round_trip(const sql::Pool& pool, const std::string& type,
                             const sql::Value& value) {
  await(pool.execute("DROP TABLE IF EXISTS box"));
  await(pool.execute("CREATE TABLE box (content " + type + ")"));
  await(pool.execute("INSERT INTO box VALUES (?)", value));
  return await(pool.query("SELECT content FROM box")).rows.at(0)["content"];
}

inline std::string time_zone(const sql::Queries& on) {
  return one<std::string>(on.query(either("SHOW TIME ZONE", "SELECT @@time_zone")));
}

inline std::string set_zone_to(const std::string& zone) {
  return either("SET timezone = '", "SET time_zone = '") + zone + "'";
}

inline std::string all_bytes(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t at = 0; at < size; ++at) bytes[at] = static_cast<char>(at + at / 256);
  return bytes;
}

class Sql : public testing::Test {
 protected:
  Sql() {
    on_unobserved_error(
        [](const std::exception_ptr& error) { ADD_FAILURE() << message_of(error); });
    await(pool.execute("DROP TABLE IF EXISTS users"));
    await(pool.execute("CREATE TABLE users (id INT PRIMARY KEY, name TEXT)"));
  }
  ~Sql() override {
    loop.run();  // Nothing may be left that keeps a program from ending.
    on_unobserved_error(nullptr);
  }

  int users() { return one(pool.query("SELECT COUNT(*) FROM users")); }

  int naps() {
    return one(pool.query(
        either("SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
               "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User sleep'")));
  }

  bool naps_become(int count) {
    return eventually([&] { return naps() == count; });
  }

  /// Whether the condition comes true within half a long nap.
  bool eventually(const std::function<bool()>& condition) {
    for (const TimePoint deadline = loop.now() + 30s; loop.now() < deadline;) {
      if (condition()) return true;
      await(sleep(5ms));
    }
    return false;
  }

  Loop loop;
  sql::Pool pool{url()};
  sql::Pool single{url(), {.connections = 1}};
};

}  // namespace sql_test
