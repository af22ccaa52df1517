#include <fibloop/io/detail/input_buffer.hpp>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include <fibloop/io/unexpected_end.hpp>

namespace fibloop::detail {
namespace {

std::string ending_of(const Search& search, std::string_view delimiter) {
  return search.kind == Search::Kind::until ? fmt::format("{:?}", delimiter) : "line ending";
}

}  // namespace

// The item is made in place, since moving a short string costs as much as finding it.
template <typename Result>
[[gnu::always_inline]] inline Result InputBuffer::take(std::size_t size, std::size_t ending) {
  if (size + ending == bytes_.size()) {
    bytes_.resize(size);
    return Result(std::in_place, std::exchange(bytes_, {}));
  }
  Result item(std::in_place, unread().substr(0, size));
  start_ += size + ending;
  if (start_ == bytes_.size()) trim();
  return item;
}

std::optional<std::string> InputBuffer::take_any(bool ended) {
  if (unread().empty() && !ended) return std::nullopt;
  return take<std::optional<std::string>>(unread().size(), 0);
}

std::optional<std::string> InputBuffer::take_exactly(std::size_t size, std::size_t max_size,
                                                     bool ended) {
  if (size > max_size) {
    throw std::length_error(
        fmt::format("cannot read {} bytes at once: the limit is {}", size, max_size));
  }
  const std::size_t available = unread().size();
  if (available >= size) return take<std::optional<std::string>>(size, 0);
  if (!ended) return std::nullopt;
  throw UnexpectedEnd(fmt::format("the input ended after {} of {} bytes", available, size),
                      available);
}

std::optional<InputBuffer::MaybeItem> InputBuffer::take_until(std::string_view delimiter,
                                                              Search& search, bool ended) {
  const std::string_view input = unread();
  const std::string_view rest = input.substr(search.searched);
  // Unlike string_view::find, memmem takes linear time whatever the delimiter is.
  const auto* const place = static_cast<const char*>(
      delimiter.size() == 1
          ? std::memchr(rest.data(), delimiter[0], rest.size())
          : ::memmem(rest.data(), rest.size(), delimiter.data(), delimiter.size()));
  const std::size_t half_a_delimiter = std::min(input.size(), delimiter.size() - 1);
  search.searched = place != nullptr ? place - input.data() : input.size() - half_a_delimiter;

  std::size_t size = search.searched;  // If it was not found, the least that the size can be.
  if (search.kind != Search::Kind::until && size > 0 && input[size - 1] == '\r') --size;
  if (size > search.max_size) {
    throw std::length_error(fmt::format("no {} within the limit of {} bytes",
                                        ending_of(search, delimiter), search.max_size));
  }

  if (place == nullptr && !ended) return std::nullopt;
  if (input.empty()) return std::make_optional(MaybeItem());
  if (place == nullptr && search.kind != Search::Kind::line) {
    throw UnexpectedEnd(fmt::format("the input ended after {} bytes with no {}", input.size(),
                                    ending_of(search, delimiter)),
                        input.size());
  }
  const std::size_t end = place != nullptr ? search.searched + delimiter.size() : input.size();
  return take<std::optional<MaybeItem>>(size, end - size);
}

// Moving the rest only once half has been read keeps many small reads from making this quadratic.
void InputBuffer::trim() {
  if (start_ == 0 || start_ * 2 < bytes_.size()) return;
  std::string(unread()).swap(bytes_);
  start_ = 0;
}

}  // namespace fibloop::detail
