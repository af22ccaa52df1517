#include <fibbench/load/text_layout.hpp>

#include <algorithm>
#include <cctype>
#include <sstream>
#include <utility>

namespace bench {
namespace {

/// Counts characters, of which "µ" and "±" take two bytes each.
std::size_t width_of(std::string_view cell) {
  return std::ranges::count_if(cell, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string ended(const std::string& line) {
  return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
}

}  // namespace

std::string tabulate(const TextTable& rows, std::string_view alignments) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }

  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - width_of(row[column]), ' ');
      const bool left = alignments[std::min(column, alignments.size() - 1)] == '<';
      line += "  " + (left ? row[column] + padding : padding + row[column]);
    }
    text += ended(line);
  }
  return text;
}

std::string wrap(std::string label, std::string_view text, std::size_t width) {
  const std::string indent(label.size(), ' ');
  std::string lines;
  std::string line = std::move(label);
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word; line += word + ' ') {
    // A number stays with its unit.
    if (std::string unit; std::isdigit(word.back() & 0xff) != 0 && words >> unit)
      word += ' ' + unit;
    if (line.size() > indent.size() && line.size() + word.size() > width) {
      lines += ended(std::exchange(line, indent));
    }
  }
  return lines + ended(line);
}

}  // namespace bench
