// fibloop::redis beside redis-benchmark. Both wait for a whole batch before they send the next.

#include <fibloop/redis.hpp>

#include <fmt/format.h>

#include <bench/data/loads.hpp>
#include <fibloop/async.hpp>

namespace bench::data {
namespace {

using namespace fibloop;

std::vector<std::string> words_of(const RedisLoad& load) {
  if (load.command == "GET") return {"GET", "key"};
  return {"SET", "key", std::string(load.value_size, 'x')};
}

double commands_in_fibloop(const Database& database, const RedisLoad& load, Seconds length) {
  const redis::Client client(database.url(load.kind == "rediss" ? "localhost" : "127.0.0.1"));
  const std::string value(load.value_size, 'x');
  await(client.command("SET", "key", value));

  const std::vector<std::string> texts = words_of(load);
  const std::vector<redis::Word> words(texts.begin(), texts.end());
  const std::string right_reply = load.command == "GET" ? value : "OK";
  std::vector<Promise<redis::Reply>> replies(load.depth);
  const auto batch = [&] {
    for (auto& reply : replies) reply = client.command_with(words);
    for (auto& reply : replies) verify(await(std::move(reply)).text() == right_reply);
  };
  return load.depth * rate_of(length, batch);
}

double run_redis_benchmark(const Database& database, const RedisLoad& load, double requests) {
  std::vector<std::string> command{"redis-benchmark",
                                   "--csv",
                                   "-c",
                                   "1",
                                   "-a",
                                   database.password(),
                                   "-p",
                                   std::to_string(database.port()),
                                   "-P",
                                   std::to_string(load.depth),
                                   "-n",
                                   fmt::format("{:.0f}", requests)};
  if (load.kind == "rediss")
    command.insert(command.end(), {"--tls", "--cacert", database.certificate()});
  for (const std::string& word : words_of(load)) command.push_back(word);
  const std::string line =
      Process({command}).wait_for_line('"' + load.command, std::chrono::minutes(2));
  return std::stod(line.substr(line.find("\",\"") + 3));
}

}  // namespace

Match send_commands(const RedisLoad& load) {
  const auto database = start_database(load.kind);
  const Measure ours =
      on_a_loop([=](Seconds length) { return commands_in_fibloop(*database, load, length); });
  // redis-benchmark takes a count, and not a time.
  const auto theirs = [=, rough_rate = ours(Seconds(0.1))](Seconds length) {
    return run_redis_benchmark(*database, load, rough_rate * length.count());
  };
  return {ours, {{"redis-benchmark", theirs, target}}};
}

}  // namespace bench::data
