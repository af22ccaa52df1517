#include <fibbench/compare/names.hpp>

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

namespace bench {
namespace {

using Names = std::vector<std::string>;

/// 5 for "stage5" and "stage5-epoll", and 0 for a server that is no stage.
long stage_number(const std::string& name) {
  constexpr std::string_view prefix = "stage";
  return name.starts_with(prefix) ? std::strtol(name.c_str() + prefix.size(), nullptr, 10) : 0;
}

/// Puts a range in place of stages that follow each other. `others` are the servers that are not
/// meant: a stage with a row among those keeps its name.
Names with_ranges(const Names& names, const Names& others) {
  const auto whole_stage = [&](const std::string& name) {
    const long number = stage_number(name);
    return std::ranges::count(others, number, stage_number) == 0 ? number : 0;
  };
  Names parts;
  for (auto name = names.begin(); name != names.end();) {
    const long first = whole_stage(*name);
    long last = first;
    auto next = name + 1;
    for (; first != 0 && next != names.end(); ++next) {
      const long number = whole_stage(*next);
      if (number != last && number != last + 1) break;
      last = number;
    }
    if (last - first >= 2) {
      parts.push_back(fmt::format("stages {} to {}", first, last));
    } else {
      parts.insert(parts.end(), name, next);
    }
    name = next;
  }
  return parts;
}

/// "a, b and c"
std::string listed(const Names& parts) {
  std::string text;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (index > 0) text += index + 1 == parts.size() ? " and " : ", ";
    text += parts[index];
  }
  return text;
}

}  // namespace

std::string name_group(const Names& group, const Names& all) {
  Names others = all;
  std::erase_if(others,
                [&](const std::string& name) { return std::ranges::count(group, name) > 0; });
  const Names parts = with_ranges(group, others);
  if (group.size() <= 2) return listed(parts);
  if (others.empty()) return "all of them";
  const Names exceptions = with_ranges(others, group);
  return parts.size() > 2 * exceptions.size() ? "all but " + listed(exceptions) : listed(parts);
}

}  // namespace bench
