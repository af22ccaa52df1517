// OpenSSL keeps errors in one queue for each thread, which all connections share with every other
// library on that thread. An error that one leaves there makes another's next read or write fail.
#pragma once

#include <openssl/err.h>

namespace fibloop::tls::detail {

/// Keep one for as long as OpenSSL is called: the calls find the queue empty, and leave it so.
class CleanErrorQueue {
 public:
  CleanErrorQueue() { clear(); }
  CleanErrorQueue(const CleanErrorQueue&) = delete;
  CleanErrorQueue& operator=(const CleanErrorQueue&) = delete;
  ~CleanErrorQueue() { clear(); }

 private:
  static void clear() {
    if (::ERR_peek_error() != 0) ::ERR_clear_error();  // Clearing is slow, even if it is empty.
  }
};

}  // namespace fibloop::tls::detail
