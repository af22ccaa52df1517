#include <fibbench/timeline/trace_reader.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <fibloop/os/error.hpp>
#include <fibloop/trace/trace_file.hpp>

namespace bench::timeline {
namespace {

namespace os = fibloop::os;
using fibloop::trace::TraceFile;
using nlohmann::json;

// Leaves room for a full trace that an editor has indented.
constexpr std::size_t largest_file = 4 * TraceFile::default_size_cap;

/// Adds the event, and returns its time. Nothing if it is malformed, or earlier than `earliest`.
std::optional<double> add_event(const json& event, double earliest, Recording& recording) try {
  const std::string phase = event.at("ph");
  if (phase != "M" && phase != "B" && phase != "E" && phase != "i") return std::nullopt;
  const double time = event.at("ts");
  if (!event.at("tid").is_number_unsigned() || time < earliest) return std::nullopt;
  const json arguments = event.value("args", json::object());
  // The first event also has these three, which concern the whole trace.
  recording.opened = arguments.value("opened", recording.opened);
  recording.program.path = arguments.value("program", recording.program.path);
  if (const json built = arguments.value("built", json()); built.is_number_integer()) {
    recording.program.built = built;
  }
  recording.add({static_cast<Entry::Phase>(phase.front()), event.at("tid"), time,
                 event.value("cat", ""), (phase == "M" ? arguments : event).value("name", ""),
                 arguments.value("calls", ""), arguments.value("count", std::uint64_t{1})});
  return time;
} catch (const json::exception&) {
  return std::nullopt;
}

std::string read_whole(const std::string& path) {
  const auto require_size = [&](std::uintmax_t size) {
    if (size <= largest_file) return;
    throw std::runtime_error(
        fmt::format("{} is above {} MiB, which no trace is", path, largest_file >> 20));
  };
  if (std::filesystem::is_regular_file(path)) require_size(std::filesystem::file_size(path));

  const std::string operation = "cannot read " + path;
  const os::Descriptor file(os::checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), operation));
  std::string text;
  std::array<char, 65536> buffer{};
  while (const auto count =
             os::checked(::read(file.number(), buffer.data(), buffer.size()), operation)) {
    require_size(text.size() + count);
    text.append(buffer.data(), count);
  }
  return text;
}

void check_header(const json& document, const std::string& path) {
  const auto version = document.find("fibloop_trace_version");
  const bool has_version = version != document.end() && version->is_number_unsigned();
  if (has_version && *version > TraceFile::format_version) {
    throw std::runtime_error(
        fmt::format("{} has format version {}, and this fibbench reads up to {}; use a newer one",
                    path, version->dump(), TraceFile::format_version));
  }
  if (!has_version || !document.value("traceEvents", json()).is_array()) {
    throw std::runtime_error(
        fmt::format("{} is not a fibloop trace: it lacks {}; a server's --trace FILE writes one",
                    path, has_version ? "a traceEvents list" : "an integer fibloop_trace_version"));
  }
}

}  // namespace

Recording read_trace(const std::string& path) {
  Recording recording;
  std::size_t events = 0;
  double latest = 0;
  std::optional<std::size_t> first_bad;

  // Each event is converted and dropped as it is parsed, since a tree of them all would be huge.
  bool in_events = false;
  const auto take_event = [&](int depth, json::parse_event_t what, const json& value) {
    if (depth == 1 && what == json::parse_event_t::key) in_events = value == "traceEvents";
    if (!in_events || depth != 2 || what == json::parse_event_t::object_start) return true;
    ++events;
    if (const std::optional<double> time = add_event(value, latest, recording)) {
      latest = *time;
    } else if (!first_bad) {
      first_bad = events;
    }
    return false;
  };

  try {
    check_header(json::parse(read_whole(path), take_event), path);
  } catch (const json::exception& error) {
    const std::string_view message = error.what();
    throw std::runtime_error(fmt::format("{} is damaged, or is not a trace: {:.200}", path,
                                         message.substr(message.find(' ') + 1)));
  }
  if (first_bad) {
    throw std::runtime_error(fmt::format(
        "{} is damaged: event {} has a bad ph, tid, ts, cat or name, or is out of order", path,
        *first_bad));
  }
  return recording;
}

std::size_t follow_trace(std::string_view text, Recording& recording) {
  // Each event has a line. The last line holds the closing brackets, and will be overwritten.
  std::size_t done = 0;
  for (std::size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string_view::npos;
       start = end + 1) {
    std::string_view line = text.substr(start, end - start);
    if (line.ends_with(',')) line.remove_suffix(1);
    if (!line.starts_with('{')) continue;
    done = end;
    add_event(json::parse(line, nullptr, /*allow_exceptions=*/false), 0, recording);
  }
  return done;
}

}  // namespace bench::timeline
