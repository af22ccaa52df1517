// Ways to watch a running server from outside.
#pragma once

#include <chrono>
#include <functional>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <fibbench/driver/process.hpp>
#include <fibbench/driver/usage.hpp>
#include <support/files.hpp>

namespace support {

/// How long to wait for what must happen. Only a failing test waits it out.
inline constexpr std::chrono::seconds patience{30};
/// How long to watch for what must not happen. A slow machine can only make that pass.
inline constexpr std::chrono::milliseconds a_while{200};

/// Whether `condition` comes true in time; for states that offer no descriptor to wait on.
inline bool eventually(const std::function<bool()>& condition,
                       bench::Clock::duration limit = patience) {
  const auto deadline = bench::Clock::now() + limit;
  while (!condition()) {
    if (bench::Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

inline std::string repeated(const std::string& text, std::size_t times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

inline std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

/// What it has logged, less its reports of a stalled loop, which a busy machine can cause at any
/// time.
inline std::string complaints(const bench::Process& process) {
  std::string kept;
  std::istringstream log(process.errors());
  for (std::string line; std::getline(log, line);) {
    if (!line.starts_with("stall: ")) kept += line + '\n';
  }
  return kept;
}

/// Whether `text` appears on its standard error in time.
inline bool logs(const bench::Process& process, std::string_view text) {
  return eventually([&] { return occurrences(process.errors(), text) > 0; });
}

/// Whether it uses another 50 ms of CPU in time, which no sleeping process does.
inline bool keeps_busy(const bench::Process& process, bench::Clock::duration limit = patience) {
  const auto target = bench::cpu_time(process.id()) + std::chrono::milliseconds(50);
  return eventually([&] { return bench::cpu_time(process.id()) >= target; }, limit);
}

/// Whether its main thread gets to the state that `ps` shows as `letter` in time.
inline bool reaches_state(const bench::Process& process, char letter) {
  const std::string status = "/proc/" + std::to_string(process.id()) + "/status";
  const std::string line = std::string("State:\t") + letter;
  return eventually([&] { return occurrences(read_file(status), line) > 0; });
}

/// One that spins never does, however little CPU a busy machine gives it.
inline bool falls_asleep(const bench::Process& process) { return reaches_state(process, 'S'); }

/// Sends one line, and returns the reply.
inline std::string ask(bench::Connection& client, const std::string& line) {
  client.send(line + '\n');
  return client.read_line(patience).value_or("(no reply)");
}

/// Sends `bytes` on a new connection, half-closes, and returns every reply.
inline std::vector<std::string> replies_to(const bench::Server& server, std::string_view bytes) {
  bench::Connection client(server.address());
  client.send(bytes, patience);
  client.half_close();
  std::vector<std::string> replies;
  while (const auto line = client.read_line(patience)) replies.push_back(*line);
  if (!client.ended() || !client.unread().empty()) replies.emplace_back("(no clean end)");
  return replies;
}

/// Opens `count` connections, each of which has asked for fibonacci(10).
inline std::vector<bench::Connection> crowd(const bench::Server& server, std::size_t count) {
  std::vector<bench::Connection> clients;
  clients.reserve(count);
  while (clients.size() < count) clients.emplace_back(server.address(), patience).send("10\n");
  return clients;
}

/// Descriptors that a test keeps for other things than its crowd.
inline constexpr std::size_t spare_descriptors = 100;

/// Raises this process's descriptor limit, and returns the largest crowd that it allows.
inline std::size_t largest_crowd() {
  return fibloop::os::raise_descriptor_limit() - spare_descriptors;
}

/// More connections than select can watch.
inline constexpr std::size_t beyond_select = 1100;

}  // namespace support
