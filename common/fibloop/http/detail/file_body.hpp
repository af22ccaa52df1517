// A part of an open file as a response's body.
#pragma once

#include <memory>

#include <fibloop/async/promise.hpp>
#include <fibloop/http/detail/preconditions.hpp>
#include <fibloop/io/basic_stream.hpp>

namespace fibloop::http::detail {

/// A BodySource that gives exactly `size()` bytes, or fails because the file has shrunk.
class FileBody {
 public:
  FileBody(os::Descriptor file, ByteRange range);

  /// How many bytes are still to come.
  std::uint64_t size() const;

  /// From now on, whatever the stream's socket has room for goes there straight from the kernel's
  /// cache, and the pieces hold only the rest. Write each piece to `stream` before the next call.
  void send_directly_to(BasicStream& stream) { stream_ = &stream; }

  Promise<std::string> operator()() const;

 private:
  struct Unsent;

  os::Descriptor idle_socket() const;

  std::shared_ptr<Unsent> unsent_;  // Shared with a job on another thread, one at a time.
  BasicStream* stream_ = nullptr;
};

}  // namespace fibloop::http::detail
