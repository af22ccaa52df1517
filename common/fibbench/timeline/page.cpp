#include <fibbench/timeline/page.hpp>

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace bench::timeline {
namespace {

using nlohmann::json;

constexpr std::string_view page_markup =
#include "timeline.html.inc"
    ;
constexpr std::string_view page_style =
#include "timeline.css.inc"
    ;
// clang-format off: each module follows those that it uses.
constexpr std::string_view page_modules =
#include "words.js.inc"
#include "model.js.inc"
#include "explain.js.inc"
#include "lessons.js.inc"
#include "lanes.js.inc"
#include "panels.js.inc"
#include "source.js.inc"
#include "player.js.inc"
#include "save.js.inc"
#include "live.js.inc"
#include "controls.js.inc"
    ;
// clang-format on

json file_json(const std::string& path, const Program& program) {
  constexpr std::size_t most_lines = 20'000;
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; lines.size() < most_lines && std::getline(file, line);) {
    lines.push_back(line);
  }
  struct stat status{};
  ::stat(path.c_str(), &status);
  return {{"lines", lines}, {"edited", status.st_mtime > program.built}};
}

/// Adds the files that it points to. They go by their folder and name, so that a page that is
/// handed on tells nothing of its author's machine.
json place_json(const Place& place, const Program& program, json& files) {
  json calls = json::array();
  for (const Call& call : place.calls) {
    const std::filesystem::path path = call.file;
    const std::string name = path.parent_path().filename() / path.filename();
    if (!files.contains(name)) files[name] = file_json(path, program);
    calls.push_back({{"name", call.function}, {"file", name}, {"line", call.line}});
  }
  return {{"kind", place.kind}, {"calls", calls}};
}

std::string_view name_of(View view) {
  return view == View::tasks ? "tasks" : view == View::threads ? "threads" : "clients";
}

/// The page's modules as one, in which they need not import each other.
std::string inline_script() {
  std::istringstream lines{std::string(page_modules)};
  std::string script;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("import ")) script += line + '\n';
  }
  return script;
}

}  // namespace

std::string batch_json(Recording& recording, Sources& sources, std::size_t first) {
  const std::span<const Entry> entries = recording.publish(first);
  sources.look_up(entries, recording);

  json rows = json::array();
  json places = json::array();
  json files = json::object();
  std::map<std::string_view, std::size_t> place_numbers;
  for (const Entry& entry : entries) {
    const auto [number, is_new] = place_numbers.try_emplace(entry.calls, places.size());
    if (is_new)
      places.push_back(place_json(sources.place_of(entry.calls), recording.program, files));
    rows.push_back({std::string(1, static_cast<char>(entry.phase)), entry.lane, entry.microseconds,
                    entry.category, entry.text, entry.client, number->second});
  }
  json batch{{"title", recording.title},     {"view", name_of(recording.view)},
             {"notices", recording.notices}, {"complete", recording.complete},
             {"places", std::move(places)},  {"files", std::move(files)}};
  batch["entries"] = std::move(rows);
  return batch.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string page_showing(std::string_view batches) {
  std::string data;  // Without a `<`, no text in it can end its script element.
  for (const char byte : batches) {
    data += byte == '<' ? std::string_view("\\u003c") : std::string_view(&byte, 1);
  }
  return fmt::format(fmt::runtime(page_markup), fmt::arg("style", page_style),
                     fmt::arg("script", inline_script()), fmt::arg("data", data));
}

}  // namespace bench::timeline
