// Tables and paragraphs, laid out for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bench {

using TextTable = std::vector<std::vector<std::string>>;

/// One indented line for each row, with each column as wide as its widest cell. `alignments` has a
/// '<' or a '>' for each column, and its last one stands for all further columns.
std::string tabulate(const TextTable& rows, std::string_view alignments = "<>");

/// `label`, and then `text` in lines that are indented as far as that and end by column `width`.
std::string wrap(std::string label, std::string_view text, std::size_t width);

}  // namespace bench
