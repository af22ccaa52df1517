// What a statement gives: rows of values, and counts.
#pragma once

#include <memory_resource>
#include <span>

#include <fibloop/sql/value.hpp>

namespace fibloop::sql {

namespace detail {

/// The values of some neighbouring rows, one row after another.
struct RowBlock {
  std::shared_ptr<const std::vector<std::string>> names;
  std::size_t columns = 0;
  std::vector<Value> values{};
  std::pmr::monotonic_buffer_resource strings{};  ///< What the values borrow.
};

}  // namespace detail

/// It keeps its values alive, so it may outlive its Result.
class Row {
 public:
  using Names = std::shared_ptr<const std::vector<std::string>>;

  Row(Names names, std::vector<Value> values);
  /// For the drivers.
  Row(std::shared_ptr<const detail::RowBlock> block, const Value* first)
      : block_(std::move(block)), first_(first) {}

  /// Both throw std::out_of_range if there is no such column, or the name is ambiguous.
  const Value& operator[](std::size_t column) const {
    if (column >= block_->columns) refuse_column(column);
    return first_[column];
  }
  const Value& operator[](std::string_view name) const;

  const std::vector<std::string>& names() const { return *block_->names; }
  std::span<const Value> values() const { return {first_, block_->columns}; }

 private:
  [[noreturn]] void refuse_column(std::size_t column) const;

  std::shared_ptr<const detail::RowBlock> block_;
  const Value* first_;
};

struct Result {
  std::vector<Row> rows{};
  /// The rows that the statement inserted, deleted, matched for an update, or returned.
  std::uint64_t affected_rows = 0;
  /// The AUTO_INCREMENT value of MySQL's first new row. On PostgreSQL, use RETURNING.
  std::uint64_t insert_id = 0;
};

}  // namespace fibloop::sql
