#include <fibloop/sql/detail/result_builder.hpp>

#include <algorithm>

#include <fmt/format.h>

namespace fibloop::sql::detail {

void ResultBuilder::start_rows(std::vector<std::string> names) {
  columns_ = names.size();
  names_ = std::make_shared<const std::vector<std::string>>(std::move(names));
  rows_left_in_block_ = 0;
}

// Rows point into a block's values, so those must never move. A block has room for as many rows as
// there have been so far, or for as many as will fill it if they are like those.
void ResultBuilder::start_block() {
  const std::size_t rows = result.rows.size();
  const std::size_t to_fill = rows == 0 ? 1 : full_block_bytes * rows / bytes_ + 1;
  rows_left_in_block_ = std::min(rows + 1, to_fill);
  bytes_before_block_ = bytes_;
  block_ = std::make_shared<RowBlock>();
  block_->names = names_;
  block_->columns = columns_;
  block_->values.reserve(rows_left_in_block_ * columns_);
}

void ResultBuilder::refuse_as_too_large() const {
  throw std::length_error(fmt::format(
      "the result is larger than max_result_bytes ({}): ask for fewer rows", max_bytes_));
}

}  // namespace fibloop::sql::detail
