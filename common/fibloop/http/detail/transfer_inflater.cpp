#include <fibloop/http/detail/transfer_inflater.hpp>

#include <fibloop/http/client.hpp>

namespace fibloop::http::detail {

namespace {
constexpr char gzip_mark = 0x1f;
constexpr std::size_t most_extra_bytes = 4;  // Some servers add a checksum or a line ending.
}  // namespace

Inflater::Inflater(char first_byte) : is_gzip_(first_byte == gzip_mark) {
  constexpr int either_header = MAX_WBITS + 32;
  constexpr int no_header = -MAX_WBITS;
  const bool has_header = is_gzip_ || (first_byte & 0x0f) == Z_DEFLATED;
  if (inflateInit2(&stream_, has_header ? either_header : no_header) != Z_OK)
    throw std::bad_alloc();
}

std::size_t Inflater::inflate(std::string_view& input, std::string& output) {
  thread_local std::string piece(std::size_t{64} * 1024, '\0');
  stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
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
  input.remove_prefix(input.size() - stream_.avail_in);
  const std::size_t count = piece.size() - stream_.avail_out;
  output.append(piece, 0, count);
  return count;
}

}  // namespace fibloop::http::detail
