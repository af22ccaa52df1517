// A connection whose calls return only when they are done. Until then other fibers run.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <service/stage.hpp>

#include "scheduler.hpp"

class AsyncSocket {
 public:
  explicit AsyncSocket(Socket socket) : socket_(std::move(socket)) {}

  /// Returns the next bytes, or none when the client has finished sending.
  std::string read() {
    while (true) {
      // Wait before every read, or a client that never stops sending would keep the thread.
      Fiber::suspend({Direction::read, socket_.number()});
      // "Ready" is only a hint, so the read must still not block.
      if (std::optional<std::string> bytes = socket_.try_read()) return std::move(*bytes);
    }
  }

  /// Sends all of `bytes`. The kernel may take only some at a time: a short write.
  /// Each reply costs a system call here; a production loop gathers a turn's writes into one.
  void write(std::string_view bytes) {
    while (true) {
      bytes.remove_prefix(socket_.try_write(bytes));
      if (bytes.empty()) return;
      Fiber::suspend({Direction::write, socket_.number()});
    }
  }

 private:
  Socket socket_;
};
