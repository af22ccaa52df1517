// A connection that does the yielding for its caller, who delegates to it with `co_yield from`.
#pragma once

#include <string>
#include <utility>

#include <service/stage.hpp>

#include "scheduler.hpp"

class AsyncSocket {
 public:
  explicit AsyncSocket(Socket socket) : socket_(std::move(socket)) {}

  /// Returns the next bytes, or none when the client has finished sending.
  Generator<Wait, std::string> read() {
    while (true) {
      // Wait before every read, or a client that never stops sending would keep the thread.
      co_yield Wait{Direction::read, socket_.number()};
      // "Ready" is only a hint, so the read must still not block.
      if (std::optional<std::string> bytes = socket_.try_read()) co_return std::move(*bytes);
    }
  }

  /// Sends all of `bytes`. The kernel may take only some at a time: a short write.
  Generator<Wait> write(std::string bytes) {
    while (true) {
      bytes.erase(0, socket_.try_write(bytes));
      if (bytes.empty()) co_return;
      co_yield Wait{Direction::write, socket_.number()};
    }
  }

 private:
  Socket socket_;
};
