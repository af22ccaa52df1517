// A request, and the only reply that is right for it.
#pragma once

#include <string>
#include <string_view>

namespace bench {

struct Question {
  /// Works the reply out by iteration, so it shares no code with any server. `n` is 0 to 93.
  explicit Question(int n);

  /// Throws std::runtime_error, which quotes what came in place of the reply.
  [[noreturn]] void reject(std::string_view received) const;

  int n;
  std::string request;  ///< With its newline.
  std::string reply;    ///< With its newline.
};

}  // namespace bench
