#include <bench/timeline/page.hpp>

#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <fibloop/os/error.hpp>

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
#include "model.js.inc"
#include "lanes.js.inc"
#include "panels.js.inc"
#include "controls.js.inc"
    ;
// clang-format on

/// Makes a step of each entry that begins a span or marks an instant. See `Data` in model.js.
json page_data(const Trace& trace, const std::string& title) {
  struct Lane {
    std::string name;
    std::vector<std::size_t> steps;
    std::optional<std::size_t> open_span;
  };
  std::map<std::int64_t, Lane> lanes;
  std::vector<double> times;
  std::vector<std::size_t> categories;
  std::vector<std::size_t> texts;
  std::vector<std::size_t> ends;
  std::vector<std::string_view> strings;
  std::unordered_map<std::string_view, std::size_t> string_numbers;

  const auto number_of = [&](std::string_view text) {
    const auto [place, is_new] = string_numbers.try_emplace(text, strings.size());
    if (is_new) strings.push_back(text);
    return place->second;
  };
  const auto close_span = [&](Lane& lane) {
    if (lane.open_span) ends[*lane.open_span] = times.size();
    lane.open_span.reset();
  };

  Lane* spinning = nullptr;  // Whatever the server does next ends a spin.
  for (const Entry& entry : trace.entries) {
    if (spinning != nullptr && entry.lane >= 0) close_span(*std::exchange(spinning, nullptr));
    Lane& lane = lanes[entry.lane];
    if (entry.phase == Entry::Phase::names_lane) {
      lane.name = entry.text;
      continue;
    }
    if (entry.phase != Entry::Phase::instant) close_span(lane);
    if (entry.phase == Entry::Phase::ends) continue;
    if (entry.phase == Entry::Phase::begins) lane.open_span = times.size();
    if (entry.category == "spins") spinning = &lane;
    lane.steps.push_back(times.size());
    times.push_back(entry.microseconds);
    categories.push_back(number_of(entry.category));
    texts.push_back(number_of(entry.text));
    ends.push_back(0);
  }

  json lane_list = json::array();
  for (auto& [id, lane] : lanes) {
    close_span(lane);
    if (lane.steps.empty()) continue;
    lane_list.push_back({{"name", lane.name.empty() ? fmt::format("task {}", id) : lane.name},
                         {"steps", lane.steps}});
  }
  return {{"title", title}, {"notices", trace.notices}, {"lanes", lane_list}, {"strings", strings},
          {"times", times}, {"categories", categories}, {"texts", texts},     {"ends", ends}};
}

/// JSON without a `<`, so that no text in it can end its script element.
std::string inline_json(const json& data) {
  std::string text;
  for (const char byte : data.dump(-1, ' ', false, json::error_handler_t::replace)) {
    text += byte == '<' ? std::string_view("\\u003c") : std::string_view(&byte, 1);
  }
  return text;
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

void write_page(const Trace& trace, const std::string& title, const std::string& path) {
  const std::string page =
      fmt::format(page_markup, fmt::arg("style", page_style), fmt::arg("script", inline_script()),
                  fmt::arg("data", inline_json(page_data(trace, title))));
  std::ofstream file(path);
  if (!(file << page << std::flush)) fibloop::os::throw_errno("cannot write " + path);
}

}  // namespace bench::timeline
