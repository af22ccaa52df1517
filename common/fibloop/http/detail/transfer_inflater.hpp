// Decompresses a body as its pieces arrive. libcurl could, but it refuses gzip of several members,
// and takes one that is cut short for whole.
#pragma once

#include <zlib.h>

#include <string>
#include <string_view>

namespace fibloop::http::detail {

/// It takes gzip, and "deflate" with or without its header.
class Inflater {
 public:
  explicit Inflater(char first_byte);
  Inflater(const Inflater&) = delete;  // zlib keeps the stream's address.
  ~Inflater() { ::inflateEnd(&stream_); }

  /// Takes some of the input, and adds up to 64 KiB to the output. Returns how many bytes, which is
  /// 0 only once it needs more input. Throws ClientError for damaged data.
  std::size_t inflate(std::string_view& input, std::string& output);
  /// Whether the input so far is a whole body.
  bool is_whole() const { return is_whole_; }

 private:
  z_stream stream_{};
  std::size_t extra_bytes_ = 0;
  bool is_gzip_;
  bool is_whole_ = false;
};

}  // namespace fibloop::http::detail
