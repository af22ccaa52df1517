// Gathers a statement's rows into blocks. That takes a few allocations for each block instead of
// some for each row, and a row that is kept holds on to its block but not to the whole result.
#pragma once

#include <fibloop/sql/result.hpp>

namespace fibloop::sql::detail {

/// It throws std::length_error once the rows take more memory than allowed.
class ResultBuilder {
 public:
  explicit ResultBuilder(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// Names the columns of the rows that follow.
  void start_rows(std::vector<std::string> names);

  /// Calls `add_value(column)` for each column, which must call `add` or `add_string` once.
  void add_row(const auto& add_value) {
    if (rows_left_in_block_ == 0 || bytes_ - bytes_before_block_ > full_block_bytes) start_block();
    --rows_left_in_block_;
    count(sizeof(Row) + columns_ * sizeof(Value));
    for (unsigned column = 0; column < columns_; ++column) add_value(column);
    result.rows.emplace_back(block_, std::span(block_->values).last(columns_).data());
  }

  void add(auto number_or_null) { block_->values.emplace_back(number_or_null); }

  void add_string(std::string_view bytes, Value::Form form = Value::Form::text) {
    count(bytes.size());
    auto* const copy = static_cast<char*>(block_->strings.allocate(bytes.size(), 1));
    bytes.copy(copy, bytes.size());
    block_->values.emplace_back(Value::Borrowed({copy, bytes.size()}), form);
  }

  [[noreturn]] void refuse_as_too_large() const;

  Result result;

 private:
  static constexpr std::size_t full_block_bytes = 32 << 10;

  void start_block();
  void count(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > max_bytes_) refuse_as_too_large();
  }

  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  Row::Names names_;
  std::size_t columns_ = 0;
  std::shared_ptr<RowBlock> block_;
  std::size_t rows_left_in_block_ = 0;
  std::size_t bytes_before_block_ = 0;
};

}  // namespace fibloop::sql::detail
