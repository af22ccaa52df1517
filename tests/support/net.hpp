// What the tests of the protocol layers share: real peers, and a timer that shows the loop is free.
#pragma once

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fibloop/async.hpp>
#include <support/observe.hpp>

namespace support {

/// The program's path, or nothing if it is not installed.
inline std::string find_program(const std::string& name) {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : "") + ":/usr/sbin");
  for (std::string file; std::getline(folders, file, ':');) {
    file += '/' + name;
    if (::access(file.c_str(), X_OK) == 0) return file;
  }
  return "";
}

/// For a peer that cannot pick a port itself.
inline fibloop::os::Address free_address() {
  return fibloop::os::Socket::listen(fibloop::os::Address::parse("0"), 1).local_address();
}

/// Runs the loop until the promise settles. Only a failing test runs out of patience.
template <typename T>
T result_of(fibloop::Promise<T> promise) {
  const fibloop::Handle deadline = fibloop::Loop::current().after(
      3 * patience, [] { throw std::logic_error("the test ran out of patience"); });
  return fibloop::await(std::move(promise));
}

/// Runs the loop until the condition holds.
inline void run_until(const std::function<bool()>& condition) {
  const auto deadline = bench::Clock::now() + patience;
  while (!condition()) {
    if (bench::Clock::now() > deadline) throw std::logic_error("the test ran out of patience");
    fibloop::await(fibloop::sleep(std::chrono::milliseconds(1)));
  }
}

/// The message of the `Error` that the promise rejects with.
template <typename Error, typename T>
std::string failure_of(fibloop::Promise<T> promise) {
  try {
    result_of(std::move(promise));
  } catch (const Error& error) {
    return error.what();
  }
  return "(no failure)";
}

/// A 10 ms timer. It prints its longest gap, which is a measurement and not a check.
class Heartbeat {
 public:
  ~Heartbeat() {
    fmt::print("{} beats, at most {:.1f} ms apart\n", beats_,
               std::chrono::duration<double, std::milli>(longest_gap_).count());
  }

  int beats() const { return beats_; }

 private:
  void beat() {
    const fibloop::TimePoint now = bench::Clock::now();
    longest_gap_ = std::max(longest_gap_, now - std::exchange(last_, now));
    ++beats_;
  }

  int beats_ = 0;
  fibloop::Duration longest_gap_{};
  fibloop::TimePoint last_ = bench::Clock::now();
  fibloop::Handle timer_ =
      fibloop::Loop::current().every(std::chrono::milliseconds(10), [this] { beat(); });
};

}  // namespace support
