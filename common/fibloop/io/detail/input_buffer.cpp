#include <fibloop/io/detail/input_buffer.hpp>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include <fibloop/io/unexpected_end.hpp>

namespace fibloop::detail {
namespace {

std::string ending_of(const ReadRequest& request) {
  return request.kind == ReadRequest::Kind::line ? "line ending"
                                                 : fmt::format("{:?}", request.delimiter);
}

[[noreturn]] void throw_too_long(const ReadRequest& request) {
  throw std::length_error(request.kind == ReadRequest::Kind::exactly
                              ? fmt::format("cannot read {} bytes at once: the limit is {}",
                                            request.size, request.max_size)
                              : fmt::format("no {} within the limit of {} bytes",
                                            ending_of(request), request.max_size));
}

[[noreturn]] void throw_cut_short(const ReadRequest& request, std::size_t size) {
  throw UnexpectedEnd(
      request.kind == ReadRequest::Kind::exactly
          ? fmt::format("the input ended after {} of {} bytes", size, request.size)
          : fmt::format("the input ended after {} bytes with no {}", size, ending_of(request)),
      size);
}

}  // namespace

std::optional<InputBuffer::Extent> InputBuffer::find(const ReadRequest& request, bool ended) {
  const std::size_t available = unread().size();
  if (request.kind == ReadRequest::Kind::anything) {
    if (available > 0 || ended) return Extent{available};
    return std::nullopt;
  }
  if (request.kind == ReadRequest::Kind::exactly) {
    if (request.size > request.max_size) throw_too_long(request);
    if (available >= request.size) return Extent{request.size};
    if (ended) throw_cut_short(request, available);
    return std::nullopt;
  }
  return find_delimited(request, ended);
}

std::optional<InputBuffer::Extent> InputBuffer::find_delimited(const ReadRequest& request,
                                                               bool ended) {
  const std::string_view input = unread();
  const std::size_t place = search(request.delimiter);
  const bool found = place != std::string_view::npos;

  std::size_t size = found ? place : searched_;  // If it was not found, the least that it can be.
  const std::size_t end = found ? place + request.delimiter.size() : input.size();
  if (request.kind == ReadRequest::Kind::line && size > 0 && input[size - 1] == '\r') --size;
  if (size > request.max_size) throw_too_long(request);

  if (!found && !ended) return std::nullopt;
  if (!found && !input.empty() && request.needs_delimiter) throw_cut_short(request, input.size());
  return Extent{size, end - size};
}

std::size_t InputBuffer::search(std::string_view delimiter) {
  if (searched_ > 0 && delimiter != sought_) searched_ = 0;
  const std::string_view input = unread();
  const std::string_view rest = input.substr(searched_);
  // Unlike string_view::find, memmem takes linear time whatever the delimiter is.
  const void* const place =
      delimiter.size() == 1
          ? std::memchr(rest.data(), delimiter[0], rest.size())
          : ::memmem(rest.data(), rest.size(), delimiter.data(), delimiter.size());
  if (place != nullptr) return static_cast<const char*>(place) - input.data();

  sought_ = delimiter;
  searched_ = input.size() - std::min(input.size(), delimiter.size() - 1);  // It may be half here.
  return std::string_view::npos;
}

std::string InputBuffer::take_whole_buffer(std::size_t size) {
  searched_ = 0;
  bytes_.resize(size);
  return std::exchange(bytes_, {});
}

void InputBuffer::skip(std::size_t count) {
  searched_ -= std::min(searched_, count);
  start_ += count;
  if (start_ == bytes_.size()) trim();
}

void InputBuffer::put_back(std::string_view bytes) {
  const std::size_t room = std::min(start_, bytes.size());
  start_ -= room;
  bytes_.replace(start_, room, bytes);
  searched_ = 0;
}

// Moving the rest only once half has been read keeps many small reads from making this quadratic.
void InputBuffer::trim() {
  if (start_ == 0 || start_ * 2 < bytes_.size()) return;
  std::string(unread()).swap(bytes_);
  start_ = 0;
}

}  // namespace fibloop::detail
