// A client and a real server, which starts quickly enough for each test to have one.
#pragma once

#include <gmock/gmock.h>

#include <databases/database.hpp>
#include <fibloop/fibloop.hpp>
#include <fibloop/redis.hpp>

namespace redis_test {
using namespace fibloop;
using namespace std::chrono_literals;
using redis::Reply;
using testing::HasSubstr;
using testing::Not;

template <typename Error, typename T>
std::string error_of(Promise<T> promise) {
  try {
    await(std::move(promise));
  } catch (const Error& error) {
    return error.what();
  }
  return "it did not fail";
}

class Redis : public testing::Test {
 protected:
  explicit Redis(const std::string& kind = "redis") : server(kind) {}

  void SetUp() override {
    if (!installed) GTEST_SKIP() << "needs redis-tools";
    on_unobserved_error(
        [](const std::exception_ptr& error) { ADD_FAILURE() << message_of(error); });
  }
  void TearDown() override { loop.run(); }  // An idle client must not keep a program from ending.

  long long statistic(const std::string& name) {
    const std::string info = await(client.command("INFO")).text();
    return std::stoll(info.substr(info.find('\n' + name + ':') + name.size() + 2));
  }

  bool statistic_becomes(const std::string& name, int value) {
    for (int tries = 0; tries < 5000 && statistic(name) != value; ++tries) await(sleep(2ms));
    return statistic(name) == value;
  }
  bool blocked_clients_become(int count) { return statistic_becomes("blocked_clients", count); }

  bench::Database server;
  bool installed = server.restart();
  Loop loop;
  redis::Client client{installed ? server.url("localhost") : "redis://"};
};

}  // namespace redis_test
