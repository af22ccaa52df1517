#include <bench/timeline/trace_reader.hpp>

#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <fibloop/os/error.hpp>
#include <fibloop/trace/trace_file.hpp>

namespace bench::timeline {
namespace {

using fibloop::trace::TraceFile;
using nlohmann::json;

// Leaves room for a full trace that an editor has indented.
constexpr std::size_t largest_file = 4 * TraceFile::default_size_cap;

std::optional<Entry> entry_from(const json& event) try {
  const std::string phase = event.at("ph");
  if (phase != "M" && phase != "B" && phase != "E" && phase != "i") return std::nullopt;
  if (!event.at("tid").is_number_unsigned()) return std::nullopt;
  const json& named = phase == "M" ? event.at("args") : event;
  return Entry{static_cast<Entry::Phase>(phase.front()), event.at("tid"), event.at("ts"),
               event.value("cat", ""), named.value("name", "")};
} catch (const json::exception&) {
  return std::nullopt;
}

std::ifstream open_to_read(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw std::system_error(error, "cannot read " + path);
  if (size > largest_file) {
    throw std::runtime_error(
        fmt::format("{} is above {} MiB, which no trace is", path, largest_file >> 20));
  }
  std::ifstream file(path);
  if (!file) fibloop::os::throw_errno("cannot read " + path);
  return file;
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

void begin_spins_early(std::vector<Entry>& entries) {
  double previous = 0;
  for (Entry& entry : entries) {
    const double start = std::exchange(previous, entry.microseconds);
    if (entry.category != "spins") continue;
    entry.phase = Entry::Phase::begins;
    entry.microseconds = start;
  }
}

}  // namespace

Trace read_trace(const std::string& path) {
  Trace trace;
  std::optional<std::size_t> first_bad;

  // Each event is converted and dropped as it is parsed, since a tree of them all would be huge.
  bool in_events = false;
  const auto take_event = [&](int depth, json::parse_event_t what, const json& value) {
    if (depth == 1 && what == json::parse_event_t::key) in_events = value == "traceEvents";
    if (!in_events || depth != 2 || what == json::parse_event_t::object_start) return true;
    std::optional<Entry> entry = entry_from(value);
    const double latest = trace.entries.empty() ? 0 : trace.entries.back().microseconds;
    if (entry && entry->microseconds >= latest) {
      trace.entries.push_back(std::move(*entry));
    } else if (!first_bad) {
      first_bad = trace.entries.size() + 1;
    }
    return false;
  };

  try {
    check_header(json::parse(open_to_read(path), take_event), path);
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

  begin_spins_early(trace.entries);
  if (!trace.entries.empty() && trace.entries.back().category == "full") {
    trace.notices.emplace_back("The trace reached its size cap, so later events are missing.");
  }
  return trace;
}

}  // namespace bench::timeline
