#include <fibloop/http/detail/client/inflater.hpp>

#include <fmt/format.h>

#include <fibloop/http/client.hpp>

namespace fibloop::http::detail {
namespace {

constexpr char gzip_mark = 0x1f;
constexpr std::size_t most_extra_bytes = 4;  // Some servers add a checksum or a line ending.
// Text seldom shrinks to less than a twentieth, and gzip can reach a thousandth.
constexpr std::size_t most_expansion = 200;

}  // namespace

void Inflater::start(char first_byte) {
  constexpr int either_header = MAX_WBITS + 32;
  constexpr int no_header = -MAX_WBITS;
  is_gzip_ = first_byte == gzip_mark;
  is_whole_ = false;
  const bool has_header = is_gzip_ || (first_byte & 0x0f) == Z_DEFLATED;
  if (inflateInit2(&stream_, has_header ? either_header : no_header) != Z_OK)
    throw std::bad_alloc();
}

std::string Inflater::inflate(std::string& input) {
  if (taken_ == 0 && !input.empty()) start(input.front());
  thread_local std::string piece(std::size_t{64} * 1024, '\0');
  stream_.next_in = reinterpret_cast<Bytef*>(input.data());
  stream_.avail_in = input.size();
  stream_.next_out = reinterpret_cast<Bytef*>(piece.data());
  stream_.avail_out = piece.size();
  while (!is_whole_ || stream_.avail_in > 0) {
    if (is_whole_ && (!is_gzip_ || *stream_.next_in != gzip_mark)) {
      extra_bytes_ += std::exchange(stream_.avail_in, 0);
      if (extra_bytes_ <= most_extra_bytes) break;
      throw ClientError("bad response: there are extra bytes after its compressed content");
    }
    if (is_whole_) ::inflateReset(&stream_);  // Another member follows.
    const int status = ::inflate(&stream_, Z_NO_FLUSH);
    is_whole_ = status == Z_STREAM_END;
    if (status == Z_OK || status == Z_BUF_ERROR) break;
    if (!is_whole_) throw ClientError("bad response: its compressed content is damaged");
  }

  const std::size_t count = piece.size() - stream_.avail_out;
  given_ += count;
  taken_ += input.size() - stream_.avail_in;
  input.erase(0, input.size() - stream_.avail_in);
  if (given_ > max_body_ && given_ / most_expansion > taken_) {
    throw ClientError(
        fmt::format("the body exceeds {} bytes and {} times its compressed size: "
                    "it may be a decompression bomb",
                    max_body_, most_expansion));
  }
  return piece.substr(0, count);
}

void Inflater::require_whole() const {
  if (!is_whole_) throw ClientError("bad response: its compressed content is cut short");
}

}  // namespace fibloop::http::detail
