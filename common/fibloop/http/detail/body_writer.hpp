// Writes a body that comes in pieces, be it a response's or a request's.
#pragma once

#include <fibloop/io/basic_stream.hpp>

namespace fibloop::http::detail {

/// A body with a length goes as it is, and any other in chunks.
///
/// Whatever would complete the message is held back until the body has ended. Otherwise the start
/// of a body that is too long would pass for all of it.
class BodyWriter {
 public:
  /// The stream must last while the writer is used.
  BodyWriter(BasicStream& stream, std::optional<std::uint64_t> length)
      : stream_(stream), length_(length) {}

  void write_head(std::string_view head);
  /// An empty piece is the end. Throws std::length_error if they do not add up to the length.
  void write_piece(std::string piece);

  /// The bytes of all the pieces so far.
  std::uint64_t count() const { return count_; }

 private:
  void write_chunk(std::string_view piece);

  BasicStream& stream_;
  std::optional<std::uint64_t> length_;
  std::uint64_t count_ = 0;
  std::string held_back_;
};

/// The complaint about a body of `count` bytes that should have had `length`.
std::string wrong_length(std::uint64_t count, std::uint64_t length);

}  // namespace fibloop::http::detail
