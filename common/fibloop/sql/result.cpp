#include <fibloop/sql/result.hpp>

#include <algorithm>

#include <fmt/format.h>

namespace fibloop::sql {

Row::Row(Names names, std::vector<Value> values) {
  const auto block = std::make_shared<detail::RowBlock>();
  block->names = std::move(names);
  block->columns = values.size();
  block->values = std::move(values);
  block_ = block;
  first_ = block->values.data();
}

const Value& Row::operator[](std::string_view name) const {
  const auto count = std::ranges::count(names(), name);
  if (count != 1) {
    throw std::out_of_range(fmt::format("the row has {} columns named \"{}\"", count, name));
  }
  return (*this)[std::ranges::find(names(), name) - names().begin()];
}

void Row::refuse_column(std::size_t column) const {
  throw std::out_of_range(
      fmt::format("the row has {} columns, so none has the index {}", block_->columns, column));
}

}  // namespace fibloop::sql
