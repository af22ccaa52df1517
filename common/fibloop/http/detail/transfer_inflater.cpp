#include <fibloop/http/detail/transfer_inflater.hpp>

#include <fibloop/http/client.hpp>

namespace fibloop::http::detail {

Inflater::Inflater(char first_byte) {
  constexpr int either_header = MAX_WBITS + 32;
  constexpr int no_header = -MAX_WBITS;
  const bool has_header = first_byte == 0x1f || (first_byte & 0x0f) == Z_DEFLATED;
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
