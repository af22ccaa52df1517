// Rows of cells, lined up for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bench {

using TextTable = std::vector<std::vector<std::string>>;

/// One indented line for each row, with each column as wide as its widest cell. `alignments` has a
/// '<' or a '>' for each column, and its last one stands for all further columns.
std::string tabulate(const TextTable& rows, std::string_view alignments = "<>");

}  // namespace bench
