// Decompresses a body as its pieces arrive.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>

namespace fibloop::http::detail {

/// It takes gzip of any number of members, and "deflate" with or without its header.
class Inflater {
 public:
  /// Past `max_body`, the output may be no more than 200 times the input.
  explicit Inflater(std::size_t max_body) : max_body_(max_body) {}
  Inflater(const Inflater&) = delete;  // zlib keeps the stream's address.
  ~Inflater() { ::inflateEnd(&stream_); }

  /// Takes some of the input, and gives up to 64 KiB. It gives nothing only once it needs more
  /// input. Throws ClientError for damaged data and for a decompression bomb.
  std::string inflate(std::string& input);
  /// Throws ClientError unless the input so far is a whole body.
  void require_whole() const;

 private:
  void start(char first_byte);

  z_stream stream_{};
  std::size_t max_body_;
  std::uint64_t taken_ = 0;
  std::uint64_t given_ = 0;
  std::size_t extra_bytes_ = 0;
  bool is_gzip_ = false;
  bool is_whole_ = true;  // An empty body is.
};

}  // namespace fibloop::http::detail
