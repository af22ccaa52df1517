// What the C++ peers share. They parse and compute with the stages' own code, so that a difference
// between two servers is a difference in how they wait.
#pragma once

#include <span>
#include <string>

#include <service/stage.hpp>

/// All the replies to one read, for one write.
inline std::string replies_to(std::span<const Request> requests) {
  std::string replies;
  for (const Request& request : requests) replies += reply_to(request);
  return replies;
}
