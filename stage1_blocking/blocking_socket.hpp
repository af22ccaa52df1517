// A connection whose calls return only when they are done. Until then the whole program sleeps.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <service/stage.hpp>

class BlockingSocket {
 public:
  explicit BlockingSocket(Socket socket) : socket_(std::move(socket)) {}

  /// Returns the next bytes, or none when the client has finished sending.
  std::string read() {
    trace::blocks("read", socket_.number());
    return socket_.read();
  }

  /// Sends all of `bytes`. The kernel may take only some at a time: a short write.
  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      trace::blocks("write", socket_.number());
      bytes.remove_prefix(socket_.write(bytes));
    }
  }

 private:
  Socket socket_;
};
