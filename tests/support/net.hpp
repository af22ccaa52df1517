// What the tests of the protocol layers share: real peers, and a timer that shows the loop is free.
#pragma once

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bench/http/nginx.hpp>
#include <fibloop/async.hpp>
#include <fibloop/io.hpp>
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

/// Runs the loop until the promise settles. Only a failing test runs out of patience.
template <typename T>
T result_of(fibloop::Promise<T> promise) {
  const fibloop::Handle deadline = fibloop::Loop::current().after(
      3 * patience, [] { throw std::logic_error("the test ran out of patience"); });
  return fibloop::await(std::move(promise));
}

/// Runs the loop until the condition holds.
inline void run_until(const std::function<bool()>& condition) {
  const auto deadline = bench::Clock::now() + 3 * patience;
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

/// Runs the loop until the program ends, and returns its output and then its errors.
inline std::string output_of(const std::vector<std::string>& command) {
  const bench::Process process({command});
  run_until([&] { return process.wait({}).has_value(); });
  return process.output() + process.errors();
}

/// A new self-signed certificate, for names such as "DNS:a.test,IP:127.0.0.1". It needs openssl.
struct Certificate {
  explicit Certificate(const std::string& names) {
    output_of({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
               "-nodes", "-subj", "/O=test", "-addext", "subjectAltName=" + names, "-out", file,
               "-keyout", key_file});
  }

  TemporaryFolder folder;
  std::string file = folder / "certificate.pem";
  std::string key_file = folder / "key.pem";
};

/// A client that sends exactly the bytes it is given, on the same loop as the server.
class RawClient {
 public:
  explicit RawClient(fibloop::Connection connection) : socket_(std::move(connection)) {}
  explicit RawClient(const fibloop::os::Address& server)
      : RawClient(result_of(fibloop::connect(server))) {}

  void send(std::string bytes) { result_of(socket_.send(std::move(bytes))); }

  /// Takes the input up to and with `mark`, or all of it if the server ends first.
  std::string read_through(std::string_view mark) {
    while (mark.empty() || unread_.find(mark) == std::string::npos) {
      const std::string piece = result_of(socket_.receive());
      if (piece.empty()) return std::exchange(unread_, {});
      unread_ += piece;
    }
    std::string taken = unread_.substr(0, unread_.find(mark) + mark.size());
    unread_.erase(0, taken.size());
    return taken;
  }
  std::string read_to_end() { return read_through(""); }

  fibloop::BasicStream& stream() { return socket_.stream(); }

 private:
  fibloop::AsyncSocket socket_;
  std::string unread_;
};

/// Runs the loop for long enough that what must not happen would have.
inline void run_a_while() { fibloop::await(fibloop::sleep(a_while)); }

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
