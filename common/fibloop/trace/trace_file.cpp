#include <fibloop/trace/trace_file.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <tuple>

#include <fmt/ranges.h>

#include <fibloop/os/error.hpp>
#include <fibloop/util/text.hpp>

namespace fibloop::trace {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view closing_brackets = "\n]}\n";

std::string json_string(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::size_t claimed = utf8_character_size(text);
    const std::size_t size = claimed <= text.size() ? claimed : 0;
    if (size == 0) {
      json += "\\ufffd";  // One stray byte would make a reader refuse the whole file.
    } else if (byte < ' ' || byte == '"' || byte == '\\') {
      json += fmt::format("\\u{:04x}", byte);
    } else {
      json += text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return json + '"';
}

/// The state that an event puts its lane in; empty if the lane then has no span.
std::string_view state_after(const Event& event) {
  switch (event.kind) {
    case Kind::spawned:
    case Kind::yields:
    case Kind::wakes:
      return "ready";
    case Kind::runs:
      return event.detail.empty() ? "running" : "working";
    case Kind::waits:
      return "waiting";
    case Kind::blocks:
      return "blocked";
    case Kind::polls:
      return "polling";
    default:
      return "";
  }
}

std::string name_argument(std::string_view name) { return "\"name\":" + json_string(name); }

std::string calls_argument(const Event& event) {
  if (event.calls.empty()) return "";
  std::string text;
  for (const Backtrace& calls : event.calls) {
    text += fmt::format("{}{:x}", text.empty() ? "" : " | ", fmt::join(calls, " "));
  }
  return "\"calls\":" + json_string(text);
}

/// The file that the addresses refer to, and its time, which tells whether they still do.
std::string program_arguments() {
  std::array<char, PATH_MAX> path{};
  struct stat status{};
  if (::readlink("/proc/self/exe", path.data(), path.size() - 1) < 0 ||
      ::stat("/proc/self/exe", &status) < 0) {
    return "";
  }
  return fmt::format(R"(,"program":{},"built":{})", json_string(path.data()), status.st_mtime);
}

}  // namespace

TraceFile::TraceFile(const std::string& path, std::size_t size_cap) : size_cap_(size_cap) {
  const std::string operation = "write the trace file " + path;
  const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK;
  file_ = os::Descriptor(os::checked(::open(path.c_str(), flags, 0666), operation));
  const std::string opened = fmt::format(R"(,"opened":{})", start_.time_since_epoch() / 1us);
  const std::string first = entry('M', scheduler, "", "thread_name",
                                  name_argument("scheduler") + opened + program_arguments());
  if (!append(fmt::format(R"({{"fibloop_trace_version":{},"traceEvents":[{})", format_version,
                          first.substr(1)))) {
    os::throw_errno(operation);
  }
}

void TraceFile::record(const Event& event) {
  if (!file_) return;
  const auto elapsed = std::chrono::steady_clock::now() - start_;
  microseconds_ = std::chrono::duration<double, std::micro>(elapsed).count();

  const std::string entries = entries_for(event);
  constexpr std::size_t room_for_last_entry = 256;
  if (size_ + entries.size() + room_for_last_entry > size_cap_) {
    append(entry('i', scheduler, "full", "the trace is full; later events are not recorded"));
    file_ = {};
  } else if (!append(entries)) {
    append("");  // Puts the closing brackets back, in space that the file already has.
    std::ignore = ::ftruncate(file_.number(), static_cast<off_t>(size_ + closing_brackets.size()));
    file_ = {};
  }
}

std::string TraceFile::entries_for(const Event& event) {
  std::string entries;
  const auto close_span = [&](TaskId task) {
    if (spans_.erase(task) > 0) entries += entry('E', task, "", "");
  };
  const auto open_span = [&](const Event& cause) {
    close_span(cause.task);
    const std::string_view state = spans_[cause.task] = state_after(cause);
    entries += entry('B', cause.task, state, describe(cause), calls_argument(cause));
  };

  // Any event on the loop's thread shows that it is back from its poll or its blocking call.
  if (event.noun != "worker") close_span(scheduler);
  const auto span = spans_.find(event.task);
  if (event.kind == Kind::note && span != spans_.end() && span->second == "blocked") {
    open_span({Kind::runs, event.task, ""});
  }

  if (event.kind == Kind::spawned) {
    std::string name = fmt::format("{} {}", event.noun, event.number);
    if (!event.detail.empty()) name += fmt::format(" ({})", event.detail);
    entries += entry('M', event.task, "", "thread_name", name_argument(name));
  }
  if (event.kind == Kind::ends) {
    close_span(event.task);
    entries += entry('i', event.task, "ends", describe(event));
  } else if (event.kind == Kind::spawned && event.noun != "task") {
    entries += entry('i', event.task, "added", describe(event), calls_argument(event));
  } else if (event.kind == Kind::spins) {
    entries +=
        entry('i', event.task, "spins", describe(event), fmt::format("\"count\":{}", event.count));
  } else if (event.kind == Kind::note) {
    entries += entry('i', event.task, "note", describe(event), calls_argument(event));
  } else {
    open_span(event);
  }
  return entries;
}

std::string TraceFile::entry(char phase, TaskId task, std::string_view category,
                             std::string_view name, std::string_view args) const {
  std::string json = fmt::format(",\n{{\"ph\":\"{}\",\"pid\":1,\"tid\":{},\"ts\":{:.3f}", phase,
                                 task, microseconds_);
  if (!category.empty()) json += ",\"cat\":" + json_string(category);
  if (!name.empty()) json += ",\"name\":" + json_string(name);
  if (!args.empty()) json += fmt::format(",\"args\":{{{}}}", args);
  return json + '}';
}

bool TraceFile::append(const std::string& text) {
  const std::string bytes = text + std::string(closing_brackets);
  const auto offset = static_cast<off_t>(size_);
  if (os::write_without_signals(file_.number(), bytes, offset) != std::ssize(bytes)) {
    return false;
  }
  size_ += text.size();
  return true;
}

}  // namespace fibloop::trace
