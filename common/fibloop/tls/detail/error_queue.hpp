// OpenSSL keeps errors in one queue for each thread, which all connections share with every other
// library on that thread. An error that one leaves there makes another's next read or write fail.
#pragma once

#include <openssl/err.h>

namespace fibloop::tls::detail {

/// Keep one for as long as OpenSSL is called: the calls find the queue empty, and leave it so.
class CleanErrorQueue {
 public:
  CleanErrorQueue() { ::ERR_clear_error(); }
  CleanErrorQueue(const CleanErrorQueue&) = delete;
  CleanErrorQueue& operator=(const CleanErrorQueue&) = delete;
  ~CleanErrorQueue() { ::ERR_clear_error(); }
};

}  // namespace fibloop::tls::detail
