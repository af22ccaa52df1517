// fibloop::redis beside redis-benchmark for commands, and beside hiredis for publish and subscribe.

#include <hiredis/hiredis.h>

#include <fmt/format.h>

#include <bench/data/comparison.hpp>
#include <fibloop/async.hpp>
#include <fibloop/redis.hpp>

namespace bench::data {
using namespace fibloop;
using namespace std::chrono_literals;

namespace {

using Words = std::vector<std::string>;

constexpr const char* short_value = "value";

/// One way to reach a server, as we and as redis-benchmark are told it.
struct RedisRoute {
  std::string name;
  std::string url;
  Words arguments;
};

struct RedisLoad {
  std::string name;
  Words command;
  std::string reply;
  int depth;     ///< Commands that are sent before any reply is waited for.
  int requests;  ///< For redis-benchmark, which takes a count: about as long as one of our samples.
};

double run_redis_benchmark(const RedisRoute& route, const RedisLoad& load) {
  Launch launch{{"redis-benchmark", "-c", "1", "-P", std::to_string(load.depth), "-n",
                 std::to_string(load.requests), "--csv"}};
  launch.command.insert(launch.command.end(), route.arguments.begin(), route.arguments.end());
  launch.command.insert(launch.command.end(), load.command.begin(), load.command.end());
  const std::string line = Process(launch).wait_for_line('"' + load.command[0], 60s);
  return std::stod(line.substr(line.find("\",\"") + 3));
}

double run_commands(const RedisRoute& route, const RedisLoad& load) {
  const redis::Client client(route.url);
  const std::vector<redis::Word> words(load.command.begin(), load.command.end());
  std::vector<Promise<redis::Reply>> replies(load.depth);
  return load.depth * rate_of([&] {
           for (auto& reply : replies) reply = client.command_with(words);
           for (auto& reply : replies) verify(await(std::move(reply)).text() == load.reply);
         });
}

void compare_commands(const RedisRoute& route, const RedisLoad& load, Report& report) {
  compare(
      fmt::format("{}, {} {} at a time", route.name, load.name, load.depth),
      [&] { return run_commands(route, load); },
      {{"redis-benchmark", [&] { return run_redis_benchmark(route, load); }}}, report);
}

double relay_messages(const Database& database, int depth) {
  const redis::Client client(database.url());
  const redis::Subscription news = await(client.subscribe("news"));
  std::vector<Promise<std::int64_t>> counts(depth);
  return depth * rate_of([&] {
           for (auto& count : counts) count = client.publish("news", short_value);
           for (auto& count : counts) verify(await(std::move(count)) == 1);
           for (int n = 0; n < depth; ++n) verify(await(news.receive()).payload == short_value);
         });
}

/// A blocking connection.
class Hiredis {
 public:
  explicit Hiredis(const Database& database)
      : context_(::redisConnect("127.0.0.1", database.port()), ::redisFree) {
    verify(context_ != nullptr && context_->err == 0);
    send(std::array{"AUTH", database.password().c_str()});
    verify(receive()->type == REDIS_REPLY_STATUS);
  }

  template <std::size_t Count>
  void send(std::array<const char*, Count> words) {
    ::redisAppendCommandArgv(context_.get(), Count, words.data(), nullptr);
  }

  std::unique_ptr<redisReply, void (*)(void*)> receive() {
    void* reply = nullptr;
    verify(::redisGetReply(context_.get(), &reply) == REDIS_OK);
    return {static_cast<redisReply*>(reply), ::freeReplyObject};
  }

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

double relay_messages_with_hiredis(const Database& database, int depth) {
  Hiredis publisher(database);
  Hiredis subscriber(database);
  subscriber.send(std::array{"SUBSCRIBE", "news"});
  subscriber.receive();
  return depth * rate_of([&] {
           for (int n = 0; n < depth; ++n) {
             publisher.send(std::array{"PUBLISH", "news", short_value});
           }
           for (int n = 0; n < depth; ++n) verify(publisher.receive()->integer == 1);
           for (int n = 0; n < depth; ++n) {
             verify(std::string_view(subscriber.receive()->element[2]->str) == short_value);
           }
         });
}

}  // namespace

void compare_redis(const Database& database, Report& report) {
  const std::string value(short_value);
  const auto set = [&](int depth, int requests) {
    return RedisLoad{"SET", {"SET", "key", value}, "OK", depth, requests};
  };
  const auto get = [&](int depth, int requests) {
    return RedisLoad{"GET", {"GET", "key"}, value, depth, requests};
  };
  const RedisLoad get_large{
      "GET of 256 KiB", {"GET", "large"}, std::string(256 << 10, 'x'), 1, 500};

  const RedisRoute tcp{
      "redis", database.url(), {"-a", database.password(), "-p", std::to_string(database.port())}};
  for (const RedisLoad& load :
       {set(16, 80'000), get(16, 80'000), set(256, 400'000), get(256, 400'000)}) {
    compare_commands(tcp, load, report);
  }

  const RedisRoute local{"redis on a Unix socket",
                         fmt::format("unix://:{}@{}", database.password(), database.socket_path()),
                         {"-a", database.password(), "-s", database.socket_path()}};
  compare_commands(local, get(256, 400'000), report);

  const auto secure = Database::start("rediss");
  if (!secure) throw std::runtime_error("Redis with TLS needs openssl: run `make deps-all`");
  const RedisRoute tls{"redis with TLS",
                       secure->url("localhost"),
                       {"-a", secure->password(), "-p", std::to_string(secure->port()), "--tls",
                        "--cacert", secure->certificate()}};
  {
    const Loop loop;
    const redis::Client client(tls.url);
    await(client.command("MSET", "key", value, "large", get_large.reply));
  }
  for (const RedisLoad& load : {get(256, 400'000), get_large}) compare_commands(tls, load, report);

  for (const int depth : {1, 256}) {
    compare(
        fmt::format("redis, publish and receive {} at a time", depth),
        [&] { return relay_messages(database, depth); },
        {{"hiredis", [&] { return relay_messages_with_hiredis(database, depth); }}}, report);
  }
}

}  // namespace bench::data
