#include <fibloop/http/detail/body_writer.hpp>

#include <array>
#include <stdexcept>

#include <fmt/compile.h>
#include <fmt/format.h>

namespace fibloop::http::detail {

void BodyWriter::write_head(std::string_view head) {
  if (length_ == 0U) {
    held_back_ = head;
  } else {
    stream_.write(head);
  }
}

void BodyWriter::write_piece(std::string piece) {
  count_ += piece.size();
  if (!length_) return write_chunk(piece);
  if (count_ > *length_ || (piece.empty() && count_ < *length_)) {
    throw std::length_error(wrong_length(count_, *length_));
  }
  if (piece.empty()) {
    stream_.write(held_back_);
  } else if (count_ == *length_) {
    held_back_ = std::move(piece);
  } else {
    stream_.write(piece);
  }
}

void BodyWriter::write_chunk(std::string_view piece) {
  std::array<char, 20> size_line{};
  char* const end = fmt::format_to(size_line.data(), FMT_COMPILE("{:x}\r\n"), piece.size());
  stream_.write({size_line.data(), end}, piece);
  stream_.write("\r\n");
}

std::string wrong_length(std::uint64_t count, std::uint64_t length) {
  return fmt::format("the body is {} than its length of {} bytes: it gave {}",
                     count > length ? "longer" : "shorter", length, count);
}

}  // namespace fibloop::http::detail
