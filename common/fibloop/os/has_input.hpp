// A look at one descriptor, for code that cannot wait for the loop's next poll.
#pragma once

#include <poll.h>

namespace fibloop::os {

/// Whether a read would return at once: with bytes, the end of input or an error.
inline bool has_input(int descriptor) {
  pollfd input{.fd = descriptor, .events = POLLIN};
  return ::poll(&input, 1, 0) > 0;
}

}  // namespace fibloop::os
