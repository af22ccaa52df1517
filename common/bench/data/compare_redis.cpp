// fibloop::redis beside redis-benchmark.

#include <fmt/format.h>

#include <bench/data/comparison.hpp>
#include <fibloop/async.hpp>
#include <fibloop/redis.hpp>

namespace bench::data {
using namespace fibloop;
using namespace std::chrono_literals;

namespace {

double run_redis_benchmark(const Database& database, const std::vector<std::string>& command,
                           int depth) {
  const int requests = std::min(depth * 5000, 400'000);
  Launch launch{{"redis-benchmark", "-p", std::to_string(database.port()), "-a",
                 database.password(), "-c", "1", "-P", std::to_string(depth), "-n",
                 std::to_string(requests), "--csv"}};
  launch.command.insert(launch.command.end(), command.begin(), command.end());
  const std::string line = Process(launch).wait_for_line('"' + command[0], 60s);
  return std::stod(line.substr(line.find("\",\"") + 3));
}

}  // namespace

void compare_redis(const Database& database, Report& report) {
  for (const int depth : {16, 256}) {
    for (const auto& command : {std::vector<std::string>{"SET", "key", "value"}, {"GET", "key"}}) {
      const auto ours = [&] {
        const redis::Client client(database.url());
        const std::vector<redis::Word> words(command.begin(), command.end());
        const std::string_view right = command[0] == "SET" ? "OK" : "value";
        std::vector<Promise<redis::Reply>> replies(depth);
        return depth * rate_of([&] {
                 for (auto& reply : replies) reply = client.command_with(words);
                 for (auto& reply : replies) verify(await(std::move(reply)).text() == right);
               });
      };
      const auto theirs = [&] { return run_redis_benchmark(database, command, depth); };
      compare(fmt::format("redis, {} {} at a time", command[0], depth), ours,
              {{"redis-benchmark", theirs}}, report);
    }
  }
}

}  // namespace bench::data
