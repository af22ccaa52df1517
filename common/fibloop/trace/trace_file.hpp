// Records events as Chrome trace JSON, which `fibbench timeline` and Perfetto open.
#pragma once

#include <chrono>
#include <string>
#include <unordered_map>

#include <fibloop/os/descriptor.hpp>
#include <fibloop/trace/trace.hpp>

namespace fibloop::trace {

/// Each task gets a lane of spans (ready, running, waiting, blocked) with its notes as instants.
/// Every write ends with the closing brackets and the next one overwrites them, so the file is
/// whole JSON whenever the process ends.
class TraceFile {
 public:
  static constexpr int format_version = 1;
  static constexpr std::size_t default_size_cap = std::size_t{64} << 20;

  /// Creates or replaces the file. Throws std::system_error if it cannot be written.
  explicit TraceFile(const std::string& path, std::size_t size_cap = default_size_cap);

  /// At the size cap, a last event says that the trace is full. On a full disk it just ends.
  void record(const Event& event);

 private:
  std::string entries_for(const Event& event);
  std::string entry(char phase, TaskId task, std::string_view category, std::string_view name,
                    std::string_view args = "") const;
  bool append(const std::string& text);

  os::Descriptor file_;
  std::size_t size_cap_;
  std::size_t size_ = 0;  // Without the closing brackets.
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double microseconds_ = 0;                             // When the current event happened.
  std::unordered_map<TaskId, std::string_view> spans_;  // The state of each lane's open span.
};

}  // namespace fibloop::trace
