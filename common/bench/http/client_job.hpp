// What each client of `make compare-http` is told to do. client.go reads the same arguments:
// URL SECONDS REPLY_FILE [upload FILE | proxy URL | unix PATH]
#pragma once

#include <chrono>
#include <fstream>
#include <span>
#include <sstream>

#include <fmt/format.h>

namespace bench {

struct ClientJob {
  static constexpr int at_once = 16;

  explicit ClientJob(std::span<char*> arguments) {
    if (arguments.size() != 3 && arguments.size() != 5) {
      throw std::invalid_argument(
          "give URL SECONDS REPLY_FILE [upload FILE | proxy URL | unix PATH]");
    }
    url = arguments[0];
    length_ = std::chrono::duration<double>(std::stod(arguments[1]));
    reply_ = text_of(arguments[2]);
    const std::string_view option = arguments.size() == 5 ? arguments[3] : "";
    if (option == "upload") upload = text_of(arguments[4]);
    if (option == "proxy") proxy = arguments[4];
    if (option == "unix") unix_socket = arguments[4];
    start_ = std::chrono::steady_clock::now();
  }

  /// Checks and counts a reply. False once the time is up.
  bool take_reply(long status, std::string_view body) {
    if (status != 200 || body != reply_) throw std::runtime_error("wrong reply");
    ++replies_;
    return elapsed() < length_;
  }

  void report() const { fmt::print("replies a second: {}\n", replies_ / elapsed().count()); }

  std::string url;
  std::string upload;  ///< To PUT as a stream of known length, in pieces of 64 KiB.
  std::string proxy;
  std::string unix_socket;

 private:
  static std::string text_of(const char* file) {
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    return text.str();
  }
  std::chrono::duration<double> elapsed() const {
    return std::chrono::steady_clock::now() - start_;
  }

  std::string reply_;
  std::chrono::duration<double> length_{};
  std::chrono::steady_clock::time_point start_;
  double replies_ = 0;
};

/// A client's `main`. `work` keeps `at_once` requests going until the job's time is up.
inline int run_client(std::span<char*> arguments, void (*work)(ClientJob&)) try {
  ClientJob job(arguments);
  work(job);
  job.report();
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}

}  // namespace bench
