// Input that has arrived and that nobody has read yet, and where the next item in it ends.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace fibloop::detail {

/// What a read asks for.
struct ReadRequest {
  enum class Kind { anything, exactly, line, until };

  Kind kind = Kind::anything;
  std::size_t max_size = 0;
  std::size_t size = 0;  ///< For `exactly`.
  std::string_view delimiter{};
  bool needs_delimiter = true;  ///< Or else the end of input can stand for it.
};

/// Each byte is searched once and moved a few times at most, however it arrives and is taken.
/// While it is empty it holds no memory.
class InputBuffer {
 public:
  /// An item's bytes, followed by those of its delimiter. Both are 0 at the end of input.
  struct Extent {
    std::size_t size = 0;
    std::size_t ending = 0;
  };

  std::string_view unread() const { return {bytes_.data() + start_, bytes_.size() - start_}; }
  void append(std::string_view bytes) { bytes_ += bytes; }

  /// Where the item is, or nothing if more must arrive first. `ended` says that no more will.
  /// Throws std::length_error or UnexpectedEnd if there can be no such item.
  std::optional<Extent> find(const ReadRequest& request, bool ended);
  /// Removes an item and its ending, and returns the item: a string, or an optional one that is
  /// made in place, since moving a short string costs as much as finding it.
  template <typename T = std::string>
  T take(Extent extent) {
    if (extent.size + extent.ending == bytes_.size()) return take_whole_buffer(extent.size);
    T item(unread().substr(0, extent.size));
    skip(extent.size + extent.ending);
    return item;
  }
  void put_back(std::string_view bytes);
  /// Frees what has been read. Call it before waiting for more.
  void trim();

 private:
  std::optional<Extent> find_delimited(const ReadRequest& request, bool ended);
  std::size_t search(std::string_view delimiter);
  std::string take_whole_buffer(std::size_t size);
  void skip(std::size_t count);

  std::string bytes_;
  std::size_t start_ = 0;
  // No `sought_` starts in the first `searched_` unread bytes. It outlasts a read that times out.
  std::string sought_;
  std::size_t searched_ = 0;
};

}  // namespace fibloop::detail
