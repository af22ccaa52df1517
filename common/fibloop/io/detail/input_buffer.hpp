// Input that has arrived and that nobody has read yet, and the ways to take an item from it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace fibloop::detail {

/// What a read asks for that takes the bytes before a delimiter.
struct Search {
  /// A line leaves out a CR before its ending. The end of input can end a `line`, but no other.
  enum class Kind { line, whole_line, until };

  Kind kind = Kind::until;
  std::size_t max_size = 0;
  std::size_t searched = 0;  ///< No delimiter starts in this many bytes, so no retry looks there.
};

/// Each byte is moved a few times at most, however it arrives and is taken. While it is empty it
/// holds no memory.
///
/// A `take` gives nothing if more must arrive first, and `ended` says that no more will. If there
/// can be no such item, it throws std::length_error or UnexpectedEnd, and takes nothing.
class InputBuffer {
 public:
  using MaybeItem = std::optional<std::string>;  ///< Nothing at the end of input.

  std::string_view unread() const { return {bytes_.data() + start_, bytes_.size() - start_}; }
  void append(std::string_view bytes) { bytes_ += bytes; }

  std::optional<std::string> take_any(bool ended);
  std::optional<std::string> take_exactly(std::size_t size, std::size_t max_size, bool ended);
  std::optional<MaybeItem> take_until(std::string_view delimiter, Search& search, bool ended);

  /// Frees what has been read. Call it before waiting for more.
  void trim();

 private:
  /// Removes an item and the `ending` bytes after it.
  template <typename Result>
  Result take(std::size_t size, std::size_t ending);

  std::string bytes_;
  std::size_t start_ = 0;
};

}  // namespace fibloop::detail
