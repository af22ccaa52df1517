// The options that every server shares, and a way for one server to add its own.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <service/request_parser.hpp>

namespace CLI {
class App;
}

namespace service {

struct Options {
  std::string host = "127.0.0.1";
  int port = 12021;
  int backlog = 4096;
  Protocol protocol;
  bool narrate = false;
  std::string trace_file;
};

/// Keeps CLI11, which is slow to compile, out of the servers' own sources.
/// Each `add_` method stores into `value`, and shows what it holds now as the default.
class CommandLine {
 public:
  explicit CommandLine(const std::string& description);
  ~CommandLine();

  void add_flag(const std::string& name, bool& value, const std::string& help);
  void add_text(const std::string& name, std::string& value, const std::string& placeholder,
                const std::string& help);
  void add_choice(const std::string& name, std::string& value,
                  const std::vector<std::string>& choices, const std::string& help);
  /// A default outside the range stands for "not given".
  void add_number(const std::string& name, int& value, int least, int most,
                  const std::string& help);
  /// Takes 0 to a year, with fractions.
  void add_seconds(const std::string& name, std::chrono::nanoseconds& value,
                   const std::string& help);
  /// Takes a whole number, from 0 to a minute.
  void add_milliseconds(const std::string& name, std::chrono::nanoseconds& value,
                        const std::string& help);

  /// Call it in `serve` if the options do not go together. It throws, and `run` then returns 2.
  [[noreturn]] static void refuse_options(const std::string& why);

  /// Parses the arguments, calls `serve`, and returns the exit code for `main`: 2 for a bad option,
  /// 1 if `serve` throws. Either way, one line on standard error says why.
  int run(int argc, char** argv, const std::function<void(const Options&)>& serve);

 private:
  std::unique_ptr<CLI::App> app_;
  Options options_;
  std::string framing_ = "line";
};

}  // namespace service
