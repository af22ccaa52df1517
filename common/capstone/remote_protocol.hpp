// What servers and workers agree on. The "v2" in each key is the version of this format.
#pragma once

#include <cstdlib>

#include <capstone/lanes.hpp>
#include <fibloop/async/combinators.hpp>
#include <fibloop/redis.hpp>
#include <service/log.hpp>

namespace capstone::remote {
using namespace std::chrono_literals;

/// The key of a lane's jobs: a Redis stream with the fields n, server and ticket.
inline std::string jobs_key(const Lane& lane) {
  return "fibloop:v2:jobs:" + std::string(lane.name);
}
inline constexpr std::string_view group = "workers";
/// This key exists for as long as any worker runs.
inline constexpr std::string_view alive_key = "fibloop:v2:alive";
/// The key of a server's results: a list of "TICKET N VALUE". A value is fibonacci(n) or `refused`.
inline std::string results_key(std::string_view server) {
  return "fibloop:v2:results:" + std::string(server);
}
inline constexpr std::string_view refused = "refused";

/// How often a worker shows that it lives, and how often a server checks that.
inline constexpr std::chrono::milliseconds heartbeat = 500ms;
/// A worker that has sent no heartbeat for this long counts as dead.
inline constexpr std::chrono::milliseconds lease = 3s;
/// How long results wait for their server. It may have gone, or only be paused.
inline constexpr std::chrono::milliseconds result_lifetime = 1h;
/// How long Redis may take to answer.
inline constexpr std::chrono::milliseconds patience = 2s;

/// The password may come from the environment, as for redis-cli: anyone can read a command line.
inline fibloop::redis::Client connect(const std::string& url, std::size_t readers) {
  const char* const password = std::getenv("REDISCLI_AUTH");
  return fibloop::redis::Client(url, {.password = password != nullptr ? password : "",
                                      .connect_limit = patience,
                                      .silence_limit = patience,
                                      .max_blocking = readers});
}

/// For a blocking command that was told to wait one heartbeat. Time in which we were paused or busy
/// ourselves does not count against Redis.
inline fibloop::redis::Reply await_blocking(fibloop::Promise<fibloop::redis::Reply> reply) try {
  return await(patient_timeout(std::move(reply), heartbeat + patience));
} catch (const fibloop::TimedOut&) {
  throw fibloop::TimedOut("Redis did not answer in time");
}

/// For a command whose failure a later one will notice, or that only tidies up.
inline void ignore_failure(const fibloop::Promise<fibloop::redis::Reply>& reply) {
  reply.on_settled([](const auto& /*outcome*/) {}).detach();
}

/// Logs the start and the end of an outage, however many jobs or attempts it costs.
class OutageLog {
 public:
  explicit OutageLog(const std::string& address) : subject_("job queue at " + address + ": ") {}

  void failed(const std::string& cause) {
    if (!std::exchange(failing_, true)) service::log(subject_ + cause);
  }
  bool failing() const { return failing_; }
  void worked() {
    if (std::exchange(failing_, false)) service::log(subject_ + "working again");
  }

 private:
  std::string subject_;
  bool failing_ = false;
};

}  // namespace capstone::remote
