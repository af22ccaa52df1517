// Turns the server's bytes into replies. hiredis does the parsing.
#pragma once

#include <string_view>

#include <fibloop/async/outcome.hpp>
#include <fibloop/redis/reply.hpp>

struct redisReader;    // NOLINT(readability-identifier-naming): hiredis names these.
struct redisReadTask;  // NOLINT(readability-identifier-naming)

namespace fibloop::redis::detail {

class Reader {
 public:
  explicit Reader(std::size_t max_reply_bytes);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  void feed(std::string_view bytes);
  /// The next reply or Error, to move from, or null until more bytes come. Throws
  /// std::runtime_error if the bytes break the protocol or the bound, and is of no use after that.
  Outcome<Reply>* next();

 private:
  struct Callbacks;

  Reply* place(const redisReadTask& task, std::size_t extra_bytes);

  redisReader* parser_;
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;  // The memory that the reply in hand takes so far.
  Outcome<Reply> outcome_;
};

}  // namespace fibloop::redis::detail
