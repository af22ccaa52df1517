#include <fibbench/load/question.hpp>

#include <cstdint>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

namespace bench {

Question::Question(int n) : n(n), request(std::to_string(n) + '\n') {
  std::uint64_t current = 0;
  std::uint64_t next = 1;
  for (int step = 0; step < n; ++step) current = std::exchange(next, current + next);
  reply = std::to_string(current) + '\n';
}

void Question::reject(std::string_view received) const {
  const bool lacks_newline = std::string(received) + '\n' == reply;
  throw std::runtime_error(fmt::format("wrong reply to {}: expected {:?}, received {:?}{}", n,
                                       reply, received.substr(0, 60),
                                       lacks_newline ? "; a reply must end with a newline" : ""));
}

}  // namespace bench
